//! oneMKL's DFT descriptors.
//!
//! A descriptor stays oneMKL's, which keeps its settings. When it is committed to one of our queues we read them with
//! its public `get_value`, and keep the transforms that they define beside it, by its address.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use parking_lot::Mutex;

use super::declaration::{Base, Declaration};
use super::exception::Exception;
use super::stubs::Frame;
use super::sycl::{Shared, Submission};
use super::{OneMkl, Release, check};
use crate::compute::{FftEngines, Same};
use crate::function::{Function, address};
use crate::job::{Task, Work};
use crate::transform::{Dimensions, INPUT, Layout, OUTPUT, Transform};

/// A value of `config_param` or `config_value` in each [`Release`]. They were renumbered under the same mangled names.
#[derive(Clone, Copy)]
struct Numbers([u32; 2]);

const DIMENSION: Numbers = Numbers([1, 1]);
const LENGTHS: Numbers = Numbers([2, 2]);
const SCALES: [Numbers; 2] = [Numbers([4, 4]), Numbers([5, 5])];
const NUMBER_OF_TRANSFORMS: Numbers = Numbers([7, 6]);
const COMPLEX_STORAGE: Numbers = Numbers([8, 7]);
const PLACEMENT: Numbers = Numbers([11, 8]);
const DISTANCES: [Numbers; 2] = [Numbers([58, 9]), Numbers([59, 10])];
const COMMIT_STATUS: Numbers = Numbers([22, 12]);
const DESTROY_INPUT: Numbers = Numbers([28, 14]);
const WORKSPACE_BYTES: [Numbers; 2] = [Numbers([30, 16]), Numbers([34, 20])];
const STRIDES: [Numbers; 2] = [Numbers([31, 17]), Numbers([32, 18])];
// Only 2025 has these two.
const CONJUGATE_EVEN_STORAGE: Numbers = Numbers([10; 2]);
const INPUT_AND_OUTPUT_STRIDES: [Numbers; 2] = [Numbers([12; 2]), Numbers([13; 2])];

const COMMITTED: Numbers = Numbers([30, 0]);
const UNCOMMITTED: Numbers = Numbers([31, 1]);
const COMPLEX_COMPLEX: Numbers = Numbers([39, 2]);
const INPLACE: Numbers = Numbers([43, 4]);
const ALLOW: Numbers = Numbers([51, 7]);

struct Committed {
    queue: Shared,
    /// Forward and backward. None if the commit was refused.
    transforms: Option<[Arc<Transform>; 2]>,
    /// Of each transform's input and output.
    extents: [[Option<Range<isize>>; 2]; 2],
    engines: &'static FftEngines,
}

static COMMITTED_HERE: Mutex<BTreeMap<usize, Arc<Committed>>> = Mutex::new(BTreeMap::new());

fn committed(descriptor: usize) -> Option<Arc<Committed>> {
    COMMITTED_HERE.lock().get(&descriptor).cloned()
}

/// The caller drops what this returns with no lock held, since it may be the queue's last owner.
fn replace(descriptor: usize, new: Option<Arc<Committed>>) -> Option<Arc<Committed>> {
    let mut all = COMMITTED_HERE.lock();
    match new {
        Some(new) => all.insert(descriptor, new),
        None => all.remove(&descriptor),
    }
}

/// One of the four classes of descriptor.
pub struct Class {
    release: Release,
    is_double: bool,
    is_real: bool,
    // The overloads of `get_value`.
    get_choice: Function,
    get_integer: Function,
    get_real: Function,
    get_list: Function,
}

pub enum Method {
    Commit(Class),
    GetValue(Class),
    SetWorkspace,
    Move,
    Destroy,
    /// With the count of its arrays.
    Compute {
        is_forward: bool,
        arrays: usize,
    },
    /// A transform of buffers or of split complex numbers. The place is that of the descriptor.
    Unserved(usize),
}

impl Method {
    pub fn of(onemkl: &OneMkl, mangled: &CStr, declaration: &Declaration) -> Option<Self> {
        let (function, mangled) = (declaration.function(), mangled.to_str().ok()?);
        let class = || Class::find(onemkl, mangled.contains("precisionE36"), mangled.contains("domainE33"));
        let arrays =
            declaration.parameters.iter().filter(|given| matches!(given.base, Base::Number(_))).count();
        Some(match function {
            "commit" => Self::Commit(class()?),
            "get_value" => Self::GetValue(class()?),
            "set_workspace" => Self::SetWorkspace,
            "~descriptor" => Self::Destroy,
            // An rvalue reference to the class itself.
            "descriptor" | "operator=" if mangled.contains("EOS") => Self::Move,
            "compute_forward" | "compute_backward"
                if declaration.returns_event() && (1..=2).contains(&arrays) =>
            {
                Self::Compute { is_forward: function == "compute_forward", arrays }
            }
            "compute_forward" | "compute_backward" => {
                Self::Unserved(usize::from(declaration.returns_event()))
            }
            _ => return None,
        })
    }

    /// Returns the call's result, or None if oneMKL is to have the call.
    ///
    /// # Safety
    /// `frame` must be a call of this method.
    pub unsafe fn call(
        &self,
        onemkl: &OneMkl,
        name: &'static CStr,
        frame: Frame,
    ) -> Result<Option<usize>, Exception> {
        // SAFETY: the caller vouches for the arguments, which are all pointers or integers.
        unsafe {
            let [first, second, third] = [0, 1, 2].map(|place| frame.word(place));
            match self {
                Self::Commit(class) => {
                    let queue = &*ptr::with_exposed_provenance::<Shared>(second);
                    if !onemkl.sycl.is_ours(queue) {
                        replace(first, None);
                        return Ok(None);
                    }
                    let (outcome, engines) = (class.read(first), FftEngines::get(onemkl.process));
                    let transforms = outcome.as_ref().ok().map(|both| both.clone().map(Arc::new));
                    let extents = outcome.as_ref().map_or_else(
                        |_| Default::default(),
                        |both| {
                            both.each_ref()
                                .map(|transform| [INPUT, OUTPUT].map(|side| transform.extent(side)))
                        },
                    );
                    let committed = Committed { queue: queue.clone(), transforms, extents, engines };
                    replace(first, Some(Arc::new(committed)));
                    outcome.map(|_| Some(0))
                }
                Self::GetValue(class) => Ok(committed(first)
                    .and_then(|committed| class.answer(first, &committed, second as u32, third))),
                // The transforms use workspaces of our own.
                Self::SetWorkspace => Ok(committed(first).map(|_| 0)),
                Self::Move => {
                    replace(first, replace(second, None));
                    Ok(None)
                }
                Self::Destroy => {
                    replace(first, None);
                    Ok(None)
                }
                Self::Compute { is_forward, arrays } => {
                    let Some(committed) = committed(second) else { return Ok(None) };
                    let task = committed.task(
                        onemkl,
                        name,
                        *is_forward,
                        *arrays,
                        [third, frame.word(1 + arrays)],
                    )?;
                    let submission = Submission {
                        result: first,
                        queue: &committed.queue,
                        dependencies: frame.word(2 + arrays),
                    };
                    onemkl
                        .sycl
                        .submit(submission, task, false)
                        .map_err(Exception::Batch)
                        .map(|()| Some(first))
                }
                Self::Unserved(place) => {
                    committed(frame.word(*place)).map_or(Ok(None), |_| Err(super::unserved()))
                }
            }
        }
    }
}

impl Committed {
    fn task(
        &self,
        onemkl: &OneMkl,
        name: &'static CStr,
        is_forward: bool,
        count: usize,
        arrays: [usize; 2],
    ) -> Result<Task, Exception> {
        let transforms = self
            .transforms
            .as_ref()
            .ok_or_else(|| Exception::Uninitialized("the descriptor is not committed".into()))?;
        let transform = &transforms[usize::from(!is_forward)];
        if transform.is_in_place != (count == 1) {
            return Err(Exception::invalid(0, "the count of arrays does not fit the descriptor's placement"));
        }
        let extents = &self.extents[usize::from(!is_forward)];
        let reach = |side: usize| {
            let at = |offset| arrays[side].checked_add_signed(offset);
            let span = extents[side].as_ref().and_then(|extent| Some(at(extent.start)?..at(extent.end)?));
            check::reach(onemkl.process, span, arrays[side])
                .map_err(|why| Exception::invalid(0, format!("the {} {why}", ["input", "output"][side])))
        };
        let is_one_span = transform.is_in_place && extents[INPUT] == extents[OUTPUT];
        let is_reachable = reach(INPUT)? & (is_one_span || reach(OUTPUT)?);
        Ok(Task { name, work: Work::Transform(Same(self.engines), transform.clone(), arrays), is_reachable })
    }
}

impl Class {
    fn find(onemkl: &OneMkl, is_double: bool, is_real: bool) -> Option<Self> {
        let (precision, domain) = (35 + u8::from(is_double), 32 + u8::from(is_real));
        let class =
            format!("_ZNK6oneapi3mkl3dft10descriptorILNS1_9precisionE{precision}ELNS1_6domainE{domain}EE");
        let getter = |target| {
            Function::find(&format!("{class}9get_valueENS1_12config_paramEP{target}"), |name| {
                onemkl.library.symbol(name)
            })
        };
        Some(Self {
            release: onemkl.release,
            is_double,
            is_real,
            get_choice: getter("NS1_12config_valueE")?,
            get_integer: getter("l")?,
            get_real: getter(if is_double { "d" } else { "f" })?,
            get_list: getter("St6vectorIlSaIlEE")?,
        })
    }

    fn number(&self, numbers: Numbers) -> u32 {
        numbers.0[self.release as usize]
    }

    /// Answers the questions on which oneMKL is wrong, since it does not know of the commit.
    unsafe fn answer(
        &self,
        descriptor: usize,
        committed: &Committed,
        question: u32,
        answer: usize,
    ) -> Option<usize> {
        // SAFETY: the program asks for a `config_value` or for 64 bits, of a live descriptor.
        unsafe {
            if question == self.number(COMMIT_STATUS) {
                let now = self.read(descriptor).ok().map(|both| both.map(Arc::new));
                let status =
                    if now.is_some() && now == committed.transforms { COMMITTED } else { UNCOMMITTED };
                ptr::with_exposed_provenance_mut::<u32>(answer).write(self.number(status));
            } else if WORKSPACE_BYTES.iter().any(|setting| question == self.number(*setting)) {
                ptr::with_exposed_provenance_mut::<i64>(answer).write(0);
            } else {
                return None;
            }
        }
        Some(0)
    }

    /// # Safety
    /// The descriptor must be live, and `getter` must write a `T`.
    unsafe fn get<T>(&self, getter: Function, descriptor: usize, setting: Numbers, mut value: T) -> T {
        // SAFETY: the caller vouches for both.
        unsafe { getter.call([descriptor, self.number(setting) as usize, address(&raw mut value)]) };
        value
    }

    unsafe fn list(&self, descriptor: usize, setting: Numbers, count: usize) -> Vec<i64> {
        // SAFETY: this is a `std::vector` of zeros in memory that oneMKL may free, as its `delete` would.
        unsafe {
            let start = libc::calloc(count, size_of::<i64>()).cast::<i64>();
            let end = start.wrapping_add(if start.is_null() { 0 } else { count });
            let [start, end, _] = self.get(self.get_list, descriptor, setting, [start, end, end]);
            let values = (0..end.offset_from_unsigned(start)).map(|index| start.add(index).read()).collect();
            libc::free(start.cast());
            values
        }
    }

    /// The forward and the backward transform that the descriptor's settings define now.
    unsafe fn read(&self, descriptor: usize) -> Result<[Transform; 2], Exception> {
        // SAFETY: the descriptor is live, and each setting is read by the overload for its type.
        unsafe {
            let integer = |setting| self.get(self.get_integer, descriptor, setting, 0_i64);
            let is =
                |setting, value| self.get(self.get_choice, descriptor, setting, 0_u32) == self.number(value);
            let is_old = self.release == Release::V2025;
            let storage =
                if self.is_real { is_old.then_some(CONJUGATE_EVEN_STORAGE) } else { Some(COMPLEX_STORAGE) };
            let rank = integer(DIMENSION) as usize;
            if storage.is_some_and(|storage| !is(storage, COMPLEX_COMPLEX)) || !(1..=3).contains(&rank) {
                return Err(Exception::Unimplemented(
                    "urhip transforms interleaved numbers, in up to three dimensions".into(),
                ));
            }
            let (lengths, batch) =
                (Dimensions::from_vec(self.list(descriptor, LENGTHS, rank)), integer(NUMBER_OF_TRANSFORMS));
            let mut strides = STRIDES.map(|setting| self.list(descriptor, setting, rank + 1));
            // Setting the older strides clears the newer ones. They do not change places with the direction.
            let is_by_side = is_old && strides.iter().flatten().all(|stride| *stride == 0);
            if is_by_side {
                strides = INPUT_AND_OUTPUT_STRIDES.map(|setting| self.list(descriptor, setting, rank + 1));
            }
            let distances = DISTANCES.map(integer);
            let moves = |list: &Vec<i64>| {
                list.len() == rank + 1
                    && list[1..].iter().zip(&lengths).all(|(stride, length)| *stride != 0 || *length == 1)
            };
            if batch < 1 || lengths.len() != rank || lengths.iter().any(|length| *length < 1) {
                return Err(Exception::invalid(
                    0,
                    "the lengths and the number of transforms must be positive",
                ));
            }
            if !strides.iter().all(moves) || batch > 1 && distances.contains(&0) {
                return Err(Exception::invalid(0, "a stride or a distance is zero"));
            }
            let (is_in_place, may_destroy_input) = (is(PLACEMENT, INPLACE), is(DESTROY_INPUT, ALLOW));
            Ok([0, 1].map(|direction| {
                let scale = match self.is_double {
                    true => self.get(self.get_real, descriptor, SCALES[direction], 0_f64),
                    false => self.get(self.get_real, descriptor, SCALES[direction], 0_f32).into(),
                };
                let layouts = [INPUT, OUTPUT].map(|side| {
                    let domain = side ^ direction;
                    let strides = &strides[if is_by_side { side } else { domain }];
                    Layout { offset: strides[0], strides: strides[1..].into(), distance: distances[domain] }
                });
                Transform {
                    is_double: self.is_double,
                    is_real: self.is_real,
                    is_forward: direction == 0,
                    is_in_place,
                    may_destroy_input,
                    lengths: lengths.clone(),
                    batch,
                    scale: scale.to_bits(),
                    layouts,
                }
            }))
        }
    }
}
