//! Wait lists: what they hold back, and which are refused.

use std::mem::ManuallyDrop;

use crate::commands::{Case, Operands};
use crate::prelude::*;

#[test]
fn every_command_waits_for_its_list() {
    let gpu = Gpu::open();
    let (operands, producer) = (Operands::warmed_up(&gpu), gpu.queue(IN_ORDER));
    for flags in BOTH_ORDERS {
        let queue = gpu.queue(flags);
        for case in operands.cases(&queue) {
            let gate = gpu.gate();
            let held = producer.run(&gate.hold()).event();
            let waited = gate.open_during(|| {
                case.command.after(&held).event().wait();
                gate.is_open()
            });
            assert!(waited, "{} on a queue with flags {flags}", case.name);
        }
    }
}

/// The consumer is on a third queue, and names only the link's event.
#[test]
fn every_command_passes_its_dependency_on_to_a_later_one() {
    let gpu = Gpu::open();
    let operands = Operands::warmed_up(&gpu);
    let [producer, link, consumer] = [IN_ORDER, OUT_OF_ORDER, OUT_OF_ORDER].map(|flags| gpu.queue(flags));
    let cells = gpu.cells(1);
    let double = gpu.multiply_add(cells.cell(0), 2, 0);
    let no_items = Case {
        name: "empty launch",
        command_type: None,
        may_block: false,
        command: link.launch(&double, Range::new(&[0], &[])),
    };
    for case in operands.cases(&link).into_iter().chain([no_items]) {
        let gate = gpu.gate();
        cells.set(0, 0);
        let produced = producer.run(&gate.write(cells.cell(0), 21)).event();
        gate.open_during(|| {
            consumer.run(&double).after(&case.command.after(&produced).event()).event().wait()
        });
        producer.finish();
        assert_eq!(cells.get(0), 42, "{}", case.name);
    }
}

#[test]
fn advice_has_no_wait_list_and_so_follows_all_of_its_queue() {
    let gpu = Gpu::open();
    let (queue, shared, gate) = (gpu.queue(OUT_OF_ORDER), gpu.allocate(Kind::Shared, 4), gpu.gate());
    queue.run(&gate.hold()).submit();
    let advice = make!(urEnqueueUSMAdvise(queue.0, shared.at(0).pointer(), 4, 0)).map(Event).unwrap();
    assert!(stays(|| !advice.is_complete()));
    gate.open();
    advice.wait();
}

#[test]
fn every_command_refuses_a_malformed_list() {
    let gpu = Gpu::open();
    let (operands, queue) = (Operands::new(&gpu), gpu.queue(IN_ORDER));
    let event = queue.marker().event();
    let with_hole = [event.0, null_mut()];
    for case in operands.cases(&queue) {
        for (count, list) in [(1, null()), (0, with_hole.as_ptr()), (2, with_hole.as_ptr())] {
            let result = case.command.try_event_with_list(count, list).map(drop);
            assert_eq!(result, Err(Error(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST)), "{}, {count}", case.name);
        }
        case.command.try_event_with_list(1, with_hole.as_ptr()).unwrap();
    }
    queue.finish();
}

#[test]
fn every_command_refuses_a_null_queue() {
    let gpu = Gpu::open();
    let (operands, queue) = (Operands::new(&gpu), ManuallyDrop::new(Queue(null_mut())));
    for case in operands.cases(&queue) {
        assert_eq!(
            case.command.try_submit(),
            Err(Error(UR_RESULT_ERROR_INVALID_NULL_HANDLE)),
            "{}",
            case.name
        );
    }
}

#[test]
fn the_one_unfinished_event_of_a_long_list_counts_wherever_it_stands() {
    let gpu = Gpu::open();
    let [busy, idle, consumer] = [IN_ORDER, OUT_OF_ORDER, OUT_OF_ORDER].map(|flags| gpu.queue(flags));
    let nothing = gpu.kernel("idle", &[]);
    for position in [0, 5_000, 10_000] {
        let (cells, gate) = (gpu.cells(1), gpu.gate());
        let mut events: Vec<_> = (0..50).map(|_| idle.run(&nothing).event()).collect();
        events.extend((50..10_000).map(|_| idle.marker().event()));
        events.insert(position, busy.run(&gate.write(cells.cell(0), 20)).event());
        let last = consumer.run(&gpu.multiply_add(cells.cell(0), 2, 2)).after_all(&events).event();
        gate.open_during(|| last.wait());
        assert_eq!(cells.get(0), 42);
    }
}

#[test]
fn an_event_of_another_context_is_waited_for() {
    let gpu = Gpu::open();
    let other = Gpu::open_unwatched();
    let (producer, consumer, gate) = (gpu.queue(IN_ORDER), other.queue(IN_ORDER), gpu.gate());
    let held = producer.run(&gate.hold()).event();
    let barrier = consumer.barrier().after(&held).event();
    assert!(stays(|| !barrier.is_complete()));
    gate.open();
    barrier.wait();
}

#[test]
fn a_host_wait_covers_every_listed_event() {
    let gpu = Gpu::open();
    let queues = [IN_ORDER; 2].map(|flags| gpu.queue(flags));
    for slow in 0..2 {
        let (cells, gate) = (gpu.cells(1), gpu.gate());
        let mut events = [queues[0].run(&gate.write(cells.cell(0), 7)).event(), queues[1].marker().event()];
        events.rotate_left(slow);
        let handles = events.each_ref().map(|event| event.0);
        gate.open_during(|| {
            ur!(urEventWait(2, handles.as_ptr())).unwrap();
            assert_eq!(cells.get(0), 7);
        });
    }
}
