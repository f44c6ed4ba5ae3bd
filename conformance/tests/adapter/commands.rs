//! One command of every kind, for the tests of what they all must do.

use std::cell::Cell;

use crate::prelude::*;

const SIZE: usize = 256;
const ROWS: Layout = Layout { origin: [4, 1, 0], row: 32, slice: 128 };
const BOX: [usize; 3] = [8, 2, 2];
const PIXELS: [usize; 3] = [8, 8, 1];

/// What the commands work on.
pub struct Operands<'a> {
    device: [Memory; 2],
    pinned: [Memory; 2],
    shared: Memory,
    pageable: Memory,
    buffers: [Buffer; 2],
    images: Option<([Image; 2], BindlessImage<'a>)>,
    kernel: Kernel,
    graph: Graph,
    mapped: Cell<Address>,
}

pub struct Case<'a> {
    pub name: &'static str,
    /// What its event must report, where the spec names it.
    pub command_type: Option<ur_command_t>,
    /// Whether it may wait for the queue although it was not asked to.
    pub may_block: bool,
    pub command: Command<'a>,
}

impl<'a> Operands<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        let bytes = noise(SIZE);
        let [device, pinned] =
            [Kind::Device, Kind::Pinned].map(|kind| [(); 2].map(|()| gpu.upload(kind, &bytes)));
        let kernel = gpu.multiply_add(device[0].cell(0), 3, 1);
        let graph = gpu.try_graph(false, false).unwrap();
        graph.run(&kernel, &[]).unwrap();
        graph.try_finalize().unwrap();
        Self {
            device,
            pinned,
            shared: gpu.upload(Kind::Shared, &bytes),
            pageable: gpu.upload(Kind::Pageable, &bytes),
            buffers: [(); 2].map(|()| gpu.buffer(UR_MEM_FLAG_READ_WRITE, &bytes)),
            images: gpu.has_images().then(|| {
                let shape = ImageShape::rgba8(8, 8);
                ([(); 2].map(|()| gpu.try_image(shape).unwrap()), gpu.try_bindless_image(shape).unwrap())
            }),
            kernel,
            graph,
            mapped: Cell::new(Address::NULL),
        }
    }

    /// Runs every command once, so that nothing is left to set up behind a gate.
    pub fn warmed_up(gpu: &'a Gpu) -> Self {
        let (operands, queue) = (Self::new(gpu), gpu.queue(IN_ORDER));
        for case in operands.cases(&queue) {
            case.command.try_event().unwrap_or_else(|error| panic!("{}: {error:?}", case.name));
        }
        queue.finish();
        operands
    }

    #[rustfmt::skip]
    pub fn cases<'b>(&'b self, queue: &'b Queue) -> Vec<Case<'b>> {
        let [device, other_device] = self.device.each_ref().map(|memory| memory.at(0));
        let [pinned, other_pinned] = self.pinned.each_ref().map(|memory| memory.at(0));
        let (shared, pageable) = (self.shared.at(0), self.pageable.at(0));
        let [buffer, other_buffer] = &self.buffers;
        let case = |name, command_type, command| Case { name, command_type: Some(command_type), may_block: false, command };
        let blocking = |name, command_type, command| Case { may_block: true, ..case(name, command_type, command) };
        let untyped = |name, command| Case { name, command_type: None, may_block: false, command };
        let mut cases = vec![
            case("marker", UR_COMMAND_EVENTS_WAIT, queue.marker()),
            case("barrier", UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, queue.barrier()),
            case("low-power barrier", UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, queue.low_power_barrier()),
            case("timestamp", UR_COMMAND_TIMESTAMP_RECORDING_EXP, queue.timestamp()),
            case("launch", UR_COMMAND_KERNEL_LAUNCH, queue.run(&self.kernel)),
            case("graph", UR_COMMAND_ENQUEUE_COMMAND_BUFFER_EXP, queue.replay(&self.graph)),
            case("native command", UR_COMMAND_ENQUEUE_NATIVE_EXP, queue.native(|_stream| ())),
            case("upload", UR_COMMAND_USM_MEMCPY, queue.copy(device, pinned, SIZE)),
            case("download", UR_COMMAND_USM_MEMCPY, queue.copy(pinned, device, SIZE)),
            case("device copy", UR_COMMAND_USM_MEMCPY, queue.copy(other_device, device, SIZE)),
            case("pinned copy", UR_COMMAND_USM_MEMCPY, queue.copy(other_pinned, pinned, SIZE)),
            case("2D copy", UR_COMMAND_USM_MEMCPY_2D, queue.copy_2d((other_device, 32), (device, 64), [16, 4])),
            case("word fill", UR_COMMAND_USM_FILL, queue.fill_words(device, 0x0102_0304, SIZE / 4)),
            case("wide fill", UR_COMMAND_USM_FILL, queue.fill(device, b"twelve bytes", 240)),
            case("pinned fill", UR_COMMAND_USM_FILL, queue.fill(pinned, b"odd", 255)),
            case("2D fill", UR_COMMAND_USM_FILL_2D, queue.fill_2d((device, 32), b"four", [16, 4])),
            case("buffer write", UR_COMMAND_MEM_BUFFER_WRITE, queue.write((buffer, 0), pinned, SIZE)),
            case("buffer read", UR_COMMAND_MEM_BUFFER_READ, queue.read(pinned, (buffer, 0), SIZE)),
            case("buffer copy", UR_COMMAND_MEM_BUFFER_COPY, queue.copy_buffer((other_buffer, 0), (buffer, 0), SIZE)),
            case("buffer fill", UR_COMMAND_MEM_BUFFER_FILL, queue.fill_buffer((buffer, 0), b"eight by", SIZE)),
            case("box write", UR_COMMAND_MEM_BUFFER_WRITE_RECT, queue.write_rect((buffer, ROWS), (pinned, ROWS), BOX)),
            case("box read", UR_COMMAND_MEM_BUFFER_READ_RECT, queue.read_rect((pinned, ROWS), (buffer, ROWS), BOX)),
            case("box copy", UR_COMMAND_MEM_BUFFER_COPY_RECT, queue.copy_rect((other_buffer, ROWS), (buffer, ROWS), BOX)),
            blocking("map", UR_COMMAND_MEM_BUFFER_MAP, queue.map((buffer, 0), SIZE, UR_MAP_FLAG_READ, false, &self.mapped)),
            blocking("unmap", UR_COMMAND_MEM_UNMAP, self.unmap(queue)),
            blocking("prefetch", UR_COMMAND_USM_PREFETCH, queue.prefetch(shared, SIZE)),
            blocking("shared copy", UR_COMMAND_USM_MEMCPY, queue.copy(shared, device, SIZE)),
            blocking("pageable upload", UR_COMMAND_USM_MEMCPY, queue.copy(device, pageable, SIZE)),
            blocking("pageable download", UR_COMMAND_USM_MEMCPY, queue.copy(pageable, device, SIZE)),
            blocking("blocking copy", UR_COMMAND_USM_MEMCPY, queue.blocking_copy(pinned, device, SIZE)),
        ];
        if let Some(([image, other_image], bindless)) = &self.images {
            let (corner, packed) = ([0; 3], [0; 2]);
            let pixels = ImageSide::linear(pinned, bindless.shape, 32, corner);
            cases.extend([
                case("image write", UR_COMMAND_MEM_IMAGE_WRITE, queue.write_image((image, corner), (pinned, packed), PIXELS, false)),
                case("image read", UR_COMMAND_MEM_IMAGE_READ, queue.read_image((pinned, packed), (image, corner), PIXELS, false)),
                case("image copy", UR_COMMAND_MEM_IMAGE_COPY, queue.copy_image((other_image, corner), (image, corner), PIXELS)),
                untyped("bindless copy", queue.copy_bindless(bindless.at(corner), pixels, PIXELS, UR_EXP_IMAGE_COPY_FLAG_HOST_TO_DEVICE)),
            ]);
        }
        cases
    }

    /// Ends the mapping that the case before it made.
    fn unmap<'b>(&'b self, queue: &'b Queue) -> Command<'b> {
        command!(urEnqueueMemUnmap(queue.0, self.buffers[0].0, self.mapped.get().pointer()))
    }
}

#[test]
fn every_event_reports_its_command_queue_and_context() {
    let gpu = Gpu::open();
    let (operands, queue) = (Operands::new(&gpu), gpu.queue(OUT_OF_ORDER));
    for case in operands.cases(&queue) {
        let event = case.command.event();
        event.wait();
        assert!(event.is_complete(), "{}", case.name);
        assert!(case.command_type.is_none_or(|expected| expected == event.command_type()), "{}", case.name);
        let owner: ur_queue_handle_t = info!(urEventGetInfo(event.0, UR_EVENT_INFO_COMMAND_QUEUE));
        let context: ur_context_handle_t = info!(urEventGetInfo(event.0, UR_EVENT_INFO_CONTEXT));
        assert_eq!((owner, context), (queue.0, gpu.context.0), "{}", case.name);
    }
}

#[test]
fn commands_on_device_and_pinned_memory_return_while_the_queue_is_busy() {
    let gpu = Gpu::open();
    let (operands, queue) = (Operands::warmed_up(&gpu), gpu.queue(IN_ORDER));
    let gate = gpu.gate();
    queue.run(&gate.hold()).submit();
    let (done, finished) = std::sync::mpsc::channel::<()>();
    let blocked = std::thread::scope(|scope| {
        // A call that blocks is let go in the end, so that the test can name it.
        let gate = &gate;
        scope.spawn(move || {
            finished.recv_timeout(std::time::Duration::from_secs(20)).map_err(|_| gate.open())
        });
        let _done = done;
        let mut cases = operands.cases(&queue).into_iter().filter(|case| !case.may_block);
        cases.find(|case| case.command.event().is_complete() || gate.is_open()).map(|case| case.name)
    });
    queue.finish();
    assert_eq!(blocked, None);
}
