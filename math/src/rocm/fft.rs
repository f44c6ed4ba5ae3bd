//! Fourier transforms, by rocFFT.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::libraries::{Library, Name};
use super::session::{Handle, Session};
use super::{Attempt, Declined};
use crate::backend::{Failure, Process, Result, Stream};
use crate::function::{Function, address};
use crate::region::Rows;
use crate::transform::{INPUT, OUTPUT, Transform};

/// For each GPU. dpnp commits a new descriptor for every transform, and making a plan compiles kernels.
const MOST_PLANS: usize = 64;

// `rocfft_array_type`
const COMPLEX: usize = 0;
const REAL: usize = 2;
const HERMITIAN: usize = 3;

pub struct Fft {
    create_description: Function,
    destroy_description: Function,
    set_data_layout: Function,
    set_scale_factor: Function,
    create_plan: Function,
    destroy_plan: Function,
    get_work_buffer_size: Function,
    create_info: Function,
    destroy_info: Function,
    set_stream: Function,
    set_work_buffer: Function,
    execute: Function,
    /// The most recently used last.
    plans: Mutex<Vec<KeptPlan>>,
}

/// With its GPU, and the transform that it was made for.
type KeptPlan = (usize, Arc<Transform>, Arc<Plan>);

struct Plan {
    handle: Handle,
    work_bytes: usize,
}

fn check(status: usize) -> Result {
    match status as u32 {
        0 => Ok(()),
        status => Err(Failure::of_library(format!("rocFFT reports status {status}"))),
    }
}

/// rocFFT has no negative strides. And it takes adjacent real numbers of an even count for complex ones, which gives
/// wrong results if a row starts an odd number of elements after the last.
fn takes_layouts(transform: &Transform) -> bool {
    transform.layouts.iter().enumerate().all(|(side, layout)| {
        let axes = layout.strides.iter().zip(&transform.lengths);
        let mut axes = [(&layout.distance, &transform.batch)].into_iter().chain(axes);
        let Some((step, length)) = axes.next_back() else { return false };
        let is_paired = transform.is_real_side(side) && *step == 1 && length % 2 == 0;
        (*step > 0 || *length == 1)
            && axes.all(|(stride, count)| *count == 1 || *stride > 0 && !(is_paired && stride % 2 == 1))
    })
}

/// Whoever is the last to hold an evicted plan retires it, behind all the work that uses it.
fn release(stream: &dyn Stream, plan: Arc<Plan>) {
    if let Some(plan) = Arc::into_inner(plan) {
        stream.retire(Box::new(plan));
    }
}

impl Fft {
    pub fn get(process: &dyn Process) -> std::result::Result<&'static Self, Declined> {
        static FOUND: OnceLock<Fft> = OnceLock::new();
        let missing = |reason| Declined::NoLibrary(Name::Fft, reason);
        let library = Library::get(Name::Fft, process.hip()).map_err(missing)?;
        let find =
            |name| library.function(&format!("rocfft_{name}")).ok_or(missing("this rocFFT is too old"));
        let (setup, fft) = (
            find("setup")?,
            Self {
                create_description: find("plan_description_create")?,
                destroy_description: find("plan_description_destroy")?,
                set_data_layout: find("plan_description_set_data_layout")?,
                set_scale_factor: find("plan_description_set_scale_factor")?,
                create_plan: find("plan_create")?,
                destroy_plan: find("plan_destroy")?,
                get_work_buffer_size: find("plan_get_work_buffer_size")?,
                create_info: find("execution_info_create")?,
                destroy_info: find("execution_info_destroy")?,
                set_stream: find("execution_info_set_stream")?,
                set_work_buffer: find("execution_info_set_work_buffer")?,
                execute: find("execute")?,
                plans: Mutex::default(),
            },
        );
        Ok(FOUND.get_or_init(|| {
            // SAFETY: the function takes nothing.
            unsafe { setup.call([]) };
            fft
        }))
    }

    /// Makes an object by a function that writes its handle to the first argument.
    unsafe fn create(create: impl FnOnce(usize) -> usize, destroy: Function) -> Result<Handle> {
        let mut raw = 0_usize;
        let status = create(address(&raw mut raw));
        // rocFFT leaves a plan to be destroyed even when it fails.
        let handle = (raw != 0).then(|| Handle(raw, destroy));
        check(status).and_then(|()| handle.ok_or_else(|| Failure::of_library("rocFFT made nothing")))
    }

    #[cold]
    fn create_plan(&self, transform: &Transform) -> Result<Plan> {
        // rocFFT lists the innermost dimension first.
        let reversed =
            |numbers: &[i64]| Vec::from_iter(numbers.iter().rev().map(|number| (*number).max(1) as usize));
        let (lengths, rank) = (reversed(&transform.lengths), transform.lengths.len());
        let [input, output] = [INPUT, OUTPUT].map(|side| {
            let layout = &transform.layouts[side];
            let kind = match () {
                () if transform.is_real_side(side) => REAL,
                () if transform.is_real => HERMITIAN,
                () => COMPLEX,
            };
            (kind, reversed(&layout.strides), if transform.batch > 1 { layout.distance as usize } else { 0 })
        });
        let placement = usize::from(!transform.is_in_place);
        let direction = 2 * usize::from(transform.is_real) + usize::from(!transform.is_forward);
        let (precision, batch) = (usize::from(transform.is_double), transform.batch as usize);
        // SAFETY: these are the arguments that rocFFT's header gives, and it copies the lists in the calls.
        unsafe {
            let description =
                Self::create(|place| self.create_description.call([place]), self.destroy_description)?;
            let [from, to] = [&input, &output].map(|(_, strides, _)| address(strides.as_ptr()));
            check(self.set_data_layout.call([
                description.0,
                input.0,
                output.0,
                0,
                0,
                rank,
                from,
                input.2,
                rank,
                to,
                output.2,
            ]))?;
            let set_scale = self.set_scale_factor.typed::<unsafe extern "C" fn(usize, f64) -> u32>();
            check(set_scale(description.0, f64::from_bits(transform.scale)) as usize)?;
            let lengths = address(lengths.as_ptr());
            let create = |place| {
                self.create_plan.call([
                    place,
                    placement,
                    direction,
                    precision,
                    rank,
                    lengths,
                    batch,
                    description.0,
                ])
            };
            let mut plan = Plan { handle: Self::create(create, self.destroy_plan)?, work_bytes: 0 };
            check(self.get_work_buffer_size.call([plan.handle.0, address(&raw mut plan.work_bytes)]))?;
            Ok(plan)
        }
    }

    /// None if rocFFT cannot make it.
    fn plan(&self, stream: &dyn Stream, transform: &Arc<Transform>) -> Option<Arc<Plan>> {
        let (gpu, mut plans) = (stream.gpu(), self.plans.lock());
        if let Some((its, made_for, plan)) = plans.last()
            && *its == gpu
            && Arc::ptr_eq(made_for, transform)
        {
            return Some(plan.clone());
        }
        if let Some(index) = plans.iter().rposition(|(its, made_for, _)| *its == gpu && made_for == transform)
        {
            let found = plans.remove(index).2;
            // The descriptor's own copy is quicker to compare next time.
            plans.push((gpu, transform.clone(), found.clone()));
            return Some(found);
        }
        drop(plans);
        let plan = Arc::new(takes_layouts(transform).then(|| self.create_plan(transform).ok())??);
        let mut plans = self.plans.lock();
        plans.push((gpu, transform.clone(), plan.clone()));
        let is_full = plans.iter().filter(|(its, ..)| *its == gpu).count() > MOST_PLANS;
        let evicted =
            plans.iter().position(|(its, ..)| is_full && *its == gpu).map(|oldest| plans.remove(oldest));
        drop(plans);
        if let Some((.., evicted)) = evicted {
            release(stream, evicted);
        }
        Some(plan)
    }

    /// # Safety
    /// The input and the output at `arrays` must have the transform's layouts, in memory that the GPU may use.
    pub unsafe fn run(
        &self,
        stream: &dyn Stream,
        transform: &Arc<Transform>,
        arrays: [usize; 2],
    ) -> Attempt<()> {
        let mut starts = [INPUT, OUTPUT].map(|side| transform.start(side, arrays[side]));
        let is_one_array = !transform.is_in_place || starts[INPUT] == starts[OUTPUT];
        let Some(plan) = is_one_array.then(|| self.plan(stream, transform)).flatten() else {
            return Ok(Err(Declined::Arguments("rocFFT does not take this layout")));
        };
        // rocFFT may use the input of any real transform as workspace.
        let is_copied = transform.is_real && !transform.is_in_place && !transform.may_destroy_input;
        let input = is_copied.then(|| transform.region(INPUT, arrays[INPUT]));
        let input_bytes = input.as_ref().and_then(|region| region.span()).map_or(0, |span| span.len());
        // SAFETY: the caller vouches for the arrays, and the scratch memory has the sizes that are needed.
        let outcome = Session::with(stream, |session| unsafe {
            let [work, copy] = session.scratch(stream, [plan.work_bytes, input_bytes])?;
            if let Some(input) = &input {
                let first = std::mem::replace(&mut starts[INPUT], copy);
                input.try_for_rows(|rows| {
                    stream.copy(Rows { address: copy + (rows.address - first), ..rows }, rows)
                })?;
            }
            let info = match &session.fft {
                Some(info) => info.0,
                None => {
                    let info = Self::create(|place| self.create_info.call([place]), self.destroy_info)?;
                    check(self.set_stream.call([info.0, stream.native()]))?;
                    session.fft.insert(info).0
                }
            };
            if plan.work_bytes > 0 {
                check(self.set_work_buffer.call([info, work, plan.work_bytes]))?;
            }
            let [input, output] = [&starts[INPUT], &starts[OUTPUT]].map(|start| address(start));
            check(self.execute.call([plan.handle.0, input, output, info]))
        });
        release(stream, plan);
        outcome.map(Ok)
    }
}
