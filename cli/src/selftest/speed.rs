//! Times launches and whole steps through the adapter, and then through HIP directly.

use std::cell::Cell;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use urhip_selftest::cases::repeat_time;
use urhip_selftest::native::Driver;
use urhip_selftest::{Gpu, IN_ORDER, Kind, make};

const LAUNCHES: u32 = 64;
const KERNELS_IN_A_STEP: u32 = 8;
const FIRST_VALUE: u32 = 7;
/// More than a step needs to become a pattern.
const FEWEST_REPEATS: usize = 12;

#[derive(Serialize, Deserialize)]
pub struct Times {
    pub name: String,
    pub hip_us: f64,
    pub urhip_us: f64,
}

/// The same commands, by either route. `launch` adds 1 to a cell in device memory.
struct Commands<'a> {
    launch: &'a dyn Fn(),
    /// With an event, which is dropped. HIP records one.
    barrier: &'a dyn Fn(),
    /// Sets the cell to [`FIRST_VALUE`].
    fill: &'a dyn Fn(),
    /// Copies the cell to host memory, and waits.
    read: &'a dyn Fn() -> u32,
}

pub fn measure(gpu: &Gpu) -> Vec<Times> {
    let (queue, cell, result) = (gpu.queue(IN_ORDER), gpu.allocate(Kind::Device, 4), gpu.cells(1));
    let kernel = gpu.multiply_add(cell.at(0), 1, 1);
    let launch = queue.run(&kernel);
    let (barrier, fill) = (queue.extended_barrier(0), queue.fill_words(cell.at(0), FIRST_VALUE, 1));
    let copy = queue.copy(result.at(0), cell.at(0), 4);
    let ours = time_all(&Commands {
        launch: &|| launch.submit(),
        barrier: &|| drop(barrier.event()),
        fill: &|| fill.submit(),
        read: &|| {
            copy.submit();
            queue.finish();
            result.get(0)
        },
    });

    // This comes last, since the adapter takes no shortcuts once it has given out a handle.
    let (hip, function) = (Driver::open(gpu), make!(urKernelGetNativeHandle(kernel.0)).unwrap());
    hip.named("hipSetDevice").with(&[make!(urDeviceGetNativeHandle(gpu.device)).unwrap()]);
    let (stream, event) = (hip.stream(), hip.event());
    let theirs = time_all(&Commands {
        launch: &|| hip.run(stream, function, [cell.at(0).0, 1, 1]),
        barrier: &|| hip.record.with(&[event, stream]),
        fill: &|| hip.fill_words.with(&[cell.at(0).0, FIRST_VALUE as usize, 1, stream]),
        read: &|| {
            hip.download.with(&[result.at(0).0, cell.at(0).0, 4, stream]);
            hip.finish.with(&[stream]);
            result.get(0)
        },
    });
    let row = |((name, urhip_us), (_, hip_us)): ((&str, _), _)| Times { name: name.into(), hip_us, urhip_us };
    ours.into_iter().zip(theirs).map(row).collect()
}

fn time_all(Commands { launch, barrier, fill, read }: &Commands) -> [(&'static str, f64); 3] {
    fill();
    let expected = Cell::new(read());
    let launch_and_check = |count, after_each: &dyn Fn()| {
        for _ in 0..count {
            launch();
            after_each();
        }
        expected.set(expected.get().wrapping_add(count));
        assert_eq!(read(), expected.get(), "the count of the launches");
    };
    let step = || {
        fill();
        expected.set(FIRST_VALUE);
        launch_and_check(KERNELS_IN_A_STEP, &|| ());
    };
    [
        ("a launch", median_us(&|| launch_and_check(LAUNCHES, &|| ())) / f64::from(LAUNCHES)),
        ("a launch and a barrier", median_us(&|| launch_and_check(LAUNCHES, barrier)) / f64::from(LAUNCHES)),
        ("a fill, 8 kernels, a copy and a wait", median_us(&step)),
    ]
}

/// Of the later half of the repeats. By then the GPU's clocks have risen, and the adapter has ended its trial of batching.
fn median_us(work: &dyn Fn()) -> f64 {
    let (end, mut times) = (Instant::now() + repeat_time() / 6, Vec::new());
    while times.len() < FEWEST_REPEATS || Instant::now() < end {
        let start = Instant::now();
        work();
        times.push(start.elapsed());
    }
    let mut later = times.split_off(times.len() / 2);
    later.sort();
    later[later.len() / 2].as_secs_f64() * 1e6
}
