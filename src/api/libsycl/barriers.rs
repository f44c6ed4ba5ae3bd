//! Cures two defects of libsycl's barriers with a wait list, on in-order queues.
//!
//! - libsycl holds a command back while it waits for a host task or a host accessor. If that command's event is in a
//!   barrier's list, libsycl blocks the thread that submits the barrier. That may be the thread that was to release the
//!   accessor, or its only one for host tasks.
//! - If the barrier lists only its own queue's events, libsycl submits nothing, and its event is complete at once.
//!
//! A barrier without a list that depends on those events means the same, and has neither defect. No call reaches an
//! adapter in time to make that change. So the program's own calls for a barrier are bound to the functions here, which
//! use only what libsycl exports for its headers.
//!
//! An out-of-order queue must go on blocking: libsycl lets its `queue::memcpy` overtake a barrier that is held back.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::mem::{self, ManuallyDrop, MaybeUninit};
use std::sync::OnceLock;
use std::{ptr, slice};

use parking_lot::Mutex;
use ur_sys::{UR_EVENT_STATUS_RUNNING, UR_EVENT_STATUS_SUBMITTED, ur_event_status_t};
use urhip_math::Shared;

use crate::loaded::{self, Libsycl, Object, ObjectId, Pinned};
use crate::log::{self, Level};

const HANDLER_BARRIER: &CStr = c"_ZN4sycl3_V17handler18ext_oneapi_barrierERKSt6vectorINS0_5eventESaIS3_EE";
const QUEUE_BARRIER: &CStr =
    c"_ZN4sycl3_V15queue25ext_oneapi_submit_barrierERKSt6vectorINS0_5eventESaIS3_EERKNS0_6detail13code_locationE";
const DEPENDS_ON: &CStr = c"_ZN4sycl3_V17handler10depends_onERKSt6vectorINS0_5eventESaIS3_EE";
const SET_TYPE: &CStr = c"_ZN4sycl3_V17handler7setTypeENS0_6detail6CGTypeE";
const GET_GRAPH: &CStr = c"_ZNK4sycl3_V17handler15getCommandGraphEv";
const GET_QUEUE: &CStr = c"_ZN4sycl3_V17handler8getQueueEv";
const IS_IN_ORDER: &CStr = c"_ZNK4sycl3_V15queue11is_in_orderEv";
const STATUS: &CStr = c"_ZNK4sycl3_V15event8get_infoINS0_4info5event24command_execution_statusEEENS0_6detail18is_event_info_descIT_E11return_typeEv";
const SUBMIT_V8: &CStr =
    c"_ZN4sycl3_V15queue11submit_implESt8functionIFvRNS0_7handlerEEERKNS0_6detail13code_locationE";
const SUBMIT_V9: &CStr = c"_ZNK4sycl3_V15queue22submit_with_event_implERKNS0_6detail19type_erased_cgfo_tyERKNS2_3_V114SubmissionInfoERKNS2_13code_locationEb";
/// `CGType::Barrier`
const WITHOUT_LIST: u32 = 5;

/// An object of libsycl's that is only passed on.
type Opaque = *mut c_void;
/// Where a function puts the queue, event or graph that it returns.
type Returned = *mut Shared;

/// A `std::vector<sycl::event>`.
#[repr(C)]
struct Events {
    start: *const Shared,
    end: *const Shared,
    end_of_room: *const Shared,
}

impl Events {
    const NONE: Self = Self { start: ptr::null(), end: ptr::null(), end_of_room: ptr::null() };

    fn as_slice(&self) -> &[Shared] {
        let count = (self.end.addr() - self.start.addr()) / size_of::<Shared>();
        // SAFETY: a vector that is not empty has its elements there.
        if count == 0 { &[] } else { unsafe { slice::from_raw_parts(self.start, count) } }
    }
}

/// libstdc++'s `std::function<void(sycl::handler&)>`, holding a list.
#[repr(C)]
struct Function {
    state: [*const Events; 2],
    manage: unsafe extern "C" fn(*mut [*const Events; 2], *const [*const Events; 2], i32) -> bool,
    invoke: unsafe extern "C-unwind" fn(&&Events, Opaque),
}

/// libsycl 2026's own form of such a function.
#[repr(C)]
struct CommandGroup<'a> {
    state: &'a Events,
    invoke: unsafe extern "C-unwind" fn(&Events, Opaque),
}

/// `queue::submit`. The `Opaque` is a place in the program's source, and the number an `event_mode`.
enum Submit {
    V8(unsafe extern "C-unwind" fn(Returned, &Shared, &mut Function, Opaque) -> Returned),
    V9(unsafe extern "C-unwind" fn(Returned, &Shared, &CommandGroup, &i32, Opaque, bool) -> Returned),
}

/// libsycl's exceptions pass through our functions to the program.
struct Originals {
    handler_barrier: unsafe extern "C-unwind" fn(Opaque, &Events),
    queue_barrier: unsafe extern "C-unwind" fn(Returned, &Shared, &Events, Opaque) -> Returned,
    depends_on: unsafe extern "C-unwind" fn(Opaque, &Events),
    set_type: unsafe extern "C-unwind" fn(Opaque, u32),
    get_graph: unsafe extern "C-unwind" fn(Returned, Opaque) -> Returned,
    /// 2025.2 lacks it.
    get_queue: Option<unsafe extern "C-unwind" fn(Returned, Opaque) -> Returned>,
    is_in_order: unsafe extern "C-unwind" fn(&Shared) -> bool,
    status: unsafe extern "C-unwind" fn(&Shared) -> ur_event_status_t,
    submit: Submit,
}

static ORIGINALS: OnceLock<Originals> = OnceLock::new();

thread_local! {
    /// Set while we ask libsycl for an event's status, until it passes the question on to us.
    static IS_PROBING: Cell<bool> = const { Cell::new(false) };
}

/// Whether a query of an event's status is our own. It must then not send a batch, or count as the program's wait.
#[inline]
pub fn is_probe() -> bool {
    IS_PROBING.replace(false)
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// libsycl has given the command to us.
    Submitted,
    /// It has not, and the command has not ended.
    HeldBack,
    /// There is nothing to wait for, or the event is a node of a graph.
    Empty,
}

/// Binds the object's calls for barriers, unless that has been done. It waits for the dynamic linker's lock.
pub fn bind(object: &Object) {
    static BOUND: Mutex<Vec<ObjectId>> = Mutex::new(Vec::new());
    let links_libsycl = object.needed.iter().any(|name| Libsycl::from_name(name).is_some());
    if links_libsycl && !object.is_onemkl() && !BOUND.lock().contains(&object.id) {
        rebind(object);
        let (objects, mut bound) = (loaded::objects(), BOUND.lock());
        bound.retain(|id| objects.iter().any(|object| object.id == *id));
        bound.push(object.id);
    }
}

fn rebind(object: &Object) -> Option<()> {
    let imports = |object: &Object| object.imports(|name| [HANDLER_BARRIER, QUEUE_BARRIER].contains(&name));
    // The first search spares most objects the pin.
    let pinned = imports(object).first().and_then(|_| Pinned::new(object))?;
    let address = pinned.symbol(HANDLER_BARRIER)?.addr().get();
    if ORIGINALS.get().is_none() {
        let _ = ORIGINALS.set(Originals::find(&*loaded::owner_of(address)?)?);
    }
    // A second libsycl in the process is left as it is.
    (ORIGINALS.get()?.handler_barrier as usize == address).then_some(())?;
    for import in imports(&pinned.object) {
        let is_handlers = *import.name == *HANDLER_BARRIER;
        let ours = if is_handlers { handler_barrier as *const c_void } else { queue_barrier as *const _ };
        // SAFETY: ours has the same type and contract, and the adapter is never unloaded.
        if let Err(cause) = unsafe { pinned.rebind(&import, ours) } {
            let path = object.path.display();
            log::write(Level::Warning, format_args!("cannot bind the barriers of {path}: {cause}"));
        }
    }
    Some(())
}

impl Originals {
    /// Keeps libsycl loaded.
    fn find(libsycl: &Object) -> Option<Self> {
        /// # Safety
        /// `F` must be the function's type.
        unsafe fn find<F>(library: &Pinned, name: &CStr) -> Option<F> {
            // SAFETY: the caller vouches for the type.
            library.symbol(name).map(|address| unsafe { mem::transmute_copy(&address) })
        }
        let (abi, library) = (Libsycl::from_name(libsycl.name())?, &ManuallyDrop::new(Pinned::new(libsycl)?));
        // SAFETY: the names spell out these types.
        unsafe {
            Some(Self {
                handler_barrier: find(library, HANDLER_BARRIER)?,
                queue_barrier: find(library, QUEUE_BARRIER)?,
                depends_on: find(library, DEPENDS_ON)?,
                set_type: find(library, SET_TYPE)?,
                get_graph: find(library, GET_GRAPH)?,
                get_queue: match abi {
                    Libsycl::V8 => find(library, GET_QUEUE),
                    Libsycl::V9 => Some(find(library, GET_QUEUE)?),
                },
                is_in_order: find(library, IS_IN_ORDER)?,
                status: find(library, STATUS)?,
                submit: match abi {
                    Libsycl::V8 => Submit::V8(find(library, SUBMIT_V8)?),
                    Libsycl::V9 => Submit::V9(find(library, SUBMIT_V9)?),
                },
            })
        }
    }

    /// An unfinished event of another adapter's counts as held back, which does no harm.
    fn stage(&self, event: &Shared) -> Stage {
        IS_PROBING.set(true);
        scopeguard::defer!(IS_PROBING.set(false));
        // SAFETY: this is a method of an event.
        match unsafe { (self.status)(event) } {
            _ if !IS_PROBING.get() => Stage::Submitted,
            UR_EVENT_STATUS_SUBMITTED | UR_EVENT_STATUS_RUNNING => Stage::HeldBack,
            _ => Stage::Empty,
        }
    }

    fn has(&self, list: &Events, stage: Stage) -> bool {
        list.as_slice().iter().any(|event| self.stage(event) == stage)
    }

    /// # Safety
    /// The handler must be live.
    unsafe fn submits_in_order(&self, handler: Opaque) -> bool {
        // SAFETY: each of these methods returns a shared pointer. A handler that has no graph has a queue, which in
        // 2025.2 is its second member.
        unsafe {
            let get = |method: unsafe extern "C-unwind" fn(Returned, Opaque) -> Returned| {
                let mut returned = MaybeUninit::uninit();
                method(returned.as_mut_ptr(), handler);
                returned.assume_init()
            };
            let queue = || self.get_queue.map_or_else(|| (*handler.cast::<Shared>().add(1)).clone(), get);
            get(self.get_graph).is_null() && (self.is_in_order)(&queue())
        }
    }

    /// Submits a command group that calls [`handler_barrier`].
    ///
    /// # Safety
    /// As [`queue_barrier`].
    unsafe fn submit(&self, event: Returned, queue: &Shared, list: &Events, place: Opaque) -> Returned {
        const CLONE: i32 = 2;
        const NO_EVENT_MODE: i32 = 0;
        unsafe extern "C-unwind" fn invoke(list: &&Events, handler: Opaque) {
            // SAFETY: libsycl passes the state that it was given, and a handler.
            unsafe { handler_barrier(handler, list) }
        }
        unsafe extern "C-unwind" fn invoke_directly(list: &Events, handler: Opaque) {
            // SAFETY: as above.
            unsafe { handler_barrier(handler, list) }
        }
        type State = [*const Events; 2];
        unsafe extern "C" fn manage(to: *mut State, from: *const State, operation: i32) -> bool {
            if operation == CLONE {
                // SAFETY: libstdc++ passes two states.
                unsafe { to.write(from.read()) };
            }
            false
        }
        // SAFETY: each form gets what it takes.
        unsafe {
            match self.submit {
                Submit::V8(submit) => {
                    submit(event, queue, &mut Function { state: [list; 2], manage, invoke }, place)
                }
                Submit::V9(submit) => {
                    let group = CommandGroup { state: list, invoke: invoke_directly };
                    submit(event, queue, &group, &NO_EVENT_MODE, place, true)
                }
            }
        }
    }
}

/// Stands for `handler::ext_oneapi_barrier(list)`.
unsafe extern "C-unwind" fn handler_barrier(handler: Opaque, list: &Events) {
    let libsycl = ORIGINALS.wait();
    // SAFETY: the program passes a handler and a list.
    unsafe {
        let is_real = |event| libsycl.stage(event) != Stage::Empty;
        if list.as_slice().iter().any(is_real) && libsycl.submits_in_order(handler) {
            // This throws if the handler has a command already.
            (libsycl.handler_barrier)(handler, &Events::NONE);
            (libsycl.set_type)(handler, WITHOUT_LIST);
            (libsycl.depends_on)(handler, list);
        } else {
            (libsycl.handler_barrier)(handler, list);
        }
    }
}

/// Stands for `queue::ext_oneapi_submit_barrier(list, place)`.
unsafe extern "C-unwind" fn queue_barrier(
    event: Returned,
    queue: &Shared,
    list: &Events,
    place: Opaque,
) -> Returned {
    let libsycl = ORIGINALS.wait();
    // SAFETY: the program passes room for an event, a queue, a list and a place.
    unsafe {
        if !(libsycl.is_in_order)(queue) {
            return (libsycl.queue_barrier)(event, queue, list, place);
        }
        // The original is faster, and most barriers need no cure.
        if !libsycl.has(list, Stage::HeldBack) {
            (libsycl.queue_barrier)(event, queue, list, place);
            if libsycl.stage(&*event) == Stage::Submitted || !libsycl.has(list, Stage::Submitted) {
                return event;
            }
            event.drop_in_place();
        }
        libsycl.submit(event, queue, list, place)
    }
}
