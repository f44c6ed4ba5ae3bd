//! Graph capture. An executable graph is a command buffer.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::prelude::*;
use crate::core::capture::Capture;
use crate::core::command_buffer::CommandBuffer;
use crate::core::object::{Object, Shared};

pub fn create(context: Handle<Context>, graph: Out<RawHandle<Capture>>) -> Result {
    let context = context.shared()?;
    graph.create(|| Ok(Capture::new(context)))
}

pub fn destroy(graph: Handle<Capture>) -> Result {
    graph.get()?.end();
    super::handle::release(graph)
}

/// The application gets its reference to the new graph when the capture ends.
pub fn begin(queue: Handle<Queue>) -> Result {
    let queue = queue.get()?;
    Capture::begin(&Object::shared(Capture::new(queue.context.clone())), queue, &queue.capture)
}

pub fn begin_into(queue: Handle<Queue>, graph: Handle<Capture>) -> Result {
    let (graph, queue) = (graph.shared()?, queue.get()?);
    Capture::begin(&graph, queue, &queue.capture)
}

fn current(queue: &Queue) -> Result<Shared<Capture>> {
    queue.capture.get().ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_OPERATION, "the queue is not capturing"))
}

pub fn end(queue: Handle<Queue>, graph: Out<RawHandle<Capture>>) -> Result {
    let (queue, graph) = (queue.get()?, graph.required()?);
    let capture =
        current(queue).map_err(|cause| cause.with_code(UR_RESULT_ERROR_COMMAND_LIST_NOT_CAPTURING))?;
    capture.end();
    graph.set(if capture.is_held() { RawHandle::of(&capture) } else { RawHandle::retained(capture) })
}

pub fn is_capturing(queue: Handle<Queue>, answer: Out<bool>) -> Result {
    answer.set(queue.get()?.capture.is_active())
}

pub fn get_current(queue: Handle<Queue>, graph: Out<RawHandle<Capture>>) -> Result {
    let capture = current(queue.get()?);
    graph.set(capture.as_ref().map_or(RawHandle::NULL, RawHandle::of))?;
    capture.map(drop)
}

pub fn is_empty(graph: Handle<Capture>, answer: Out<bool>) -> Result {
    answer.set(graph.get()?.is_empty())
}

pub fn get_id(graph: Handle<Capture>, id: Out<u64>) -> Result {
    id.set(graph.get()?.id)
}

pub fn set_destruction_callback(
    graph: Handle<Capture>,
    callback: ur_exp_graph_destruction_callback_t,
    data: UserData,
) -> Result {
    let graph = graph.get()?;
    let callback =
        callback.ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_NULL_POINTER, "the callback is null"))?;
    // SAFETY: this is the call that the application asked for.
    graph.on_drop(Box::new(move || unsafe { callback(data.pointer()) }));
    Ok(())
}

pub fn dump(graph: Handle<Capture>, path: In<c_char>) -> Result {
    let (graph, path) = (graph.get()?, OsStr::from_bytes(path.text()?.to_bytes()));
    std::fs::write(path, graph.draw())
        .map_err(|cause| error!(UR_RESULT_ERROR_INVALID_VALUE, "cannot write {}: {cause}", path.display()))
}

pub fn instantiate(graph: Handle<Capture>, executable: Out<RawHandle<CommandBuffer>>) -> Result {
    let graph = graph.get()?;
    executable.create(|| graph.instantiate())
}
