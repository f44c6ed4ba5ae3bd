//! The driver's opaque handles. Each kind is a type of its own, so that none can be passed for another.

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(pub(super) usize);
    )*};
}

handles!(
    ArrayHandle,
    ContextHandle,
    EventHandle,
    ExecutableHandle,
    FunctionHandle,
    GraphHandle,
    ModuleHandle,
    NodeHandle,
    PhysicalHandle,
    ProgramHandle,
    StreamHandle,
    SurfaceHandle,
    TextureHandle
);
