//! Executables: code objects loaded into a GPU's memory, and their symbols.

mod code_object;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use urhip_check::Code;
use urhip_interpreter::{Program, Target};

pub use self::code_object::Meaning;
use self::code_object::{CodeObject, Referent};
use crate::agent::Pool;
use crate::memory::{Kind, Memory};
use crate::status::{Result, Status, require};

/// What a dispatch packet's kernel object stands for.
pub struct Kernel {
    pub name: Arc<str>,
    pub code: Arc<Code>,
    /// The private memory that its descriptor asks for.
    pub private_bytes: u32,
    pub argument_bytes: u32,
}

#[derive(Clone)]
pub struct Symbol {
    pub name: Arc<str>,
    pub gpu: usize,
    pub address: u64,
    pub size: u64,
    pub meaning: Meaning,
}

#[derive(Default)]
struct Executable {
    frozen: bool,
    load_addresses: Vec<u64>,
    /// Handles by GPU and name.
    symbols: HashMap<(usize, Arc<str>), u64>,
}

/// Everything by its handle.
#[derive(Default)]
struct Objects {
    last_handle: u64,
    readers: HashMap<u64, Arc<[u8]>>,
    executables: HashMap<u64, Executable>,
    symbols: HashMap<u64, Symbol>,
}

impl Objects {
    fn new_handle(&mut self) -> u64 {
        self.last_handle += 1;
        self.last_handle
    }

    fn executable(&mut self, handle: u64) -> Result<&mut Executable> {
        self.executables.get_mut(&handle).ok_or(Status::INVALID_EXECUTABLE)
    }

    fn unfrozen(&mut self, handle: u64) -> Result<&mut Executable> {
        let executable = self.executable(handle)?;
        require(!executable.frozen, Status::FROZEN_EXECUTABLE)?;
        Ok(executable)
    }

    fn find(&mut self, executable: u64, gpu: usize, name: &str) -> Result<u64> {
        self.executable(executable)?
            .symbols
            .get(&(gpu, name.into()))
            .copied()
            .ok_or(Status::INVALID_SYMBOL_NAME)
    }

    fn define(&mut self, executable: u64, symbol: Symbol) -> Result {
        require(self.find(executable, symbol.gpu, &symbol.name).is_err(), Status::VARIABLE_ALREADY_DEFINED)?;
        let handle = self.new_handle();
        self.unfrozen(executable)?.symbols.insert((symbol.gpu, Arc::clone(&symbol.name)), handle);
        self.symbols.insert(handle, symbol);
        Ok(())
    }
}

pub struct Loader {
    target: &'static Target,
    objects: Mutex<Objects>,
    /// By the address of the descriptor.
    kernels: RwLock<HashMap<u64, Arc<Kernel>>>,
}

impl Loader {
    pub fn new(target: &'static Target) -> Self {
        Self { target, objects: Mutex::default(), kernels: RwLock::default() }
    }

    pub fn create_reader(&self, bytes: &[u8]) -> u64 {
        let mut objects = self.objects.lock();
        let handle = objects.new_handle();
        objects.readers.insert(handle, bytes.into());
        handle
    }

    pub fn destroy_reader(&self, reader: u64) -> Result {
        require(self.objects.lock().readers.remove(&reader).is_some(), Status::INVALID_CODE_OBJECT_READER)
    }

    pub fn create_executable(&self) -> u64 {
        let mut objects = self.objects.lock();
        let handle = objects.new_handle();
        objects.executables.insert(handle, Executable::default());
        handle
    }

    pub fn destroy_executable(&self, memory: &Memory, executable: u64) -> Result {
        let mut objects = self.objects.lock();
        let executable = objects.executables.remove(&executable).ok_or(Status::INVALID_EXECUTABLE)?;
        for symbol in executable.symbols.values().filter_map(|handle| objects.symbols.remove(handle)) {
            self.kernels.write().remove(&symbol.address);
        }
        executable.load_addresses.into_iter().try_for_each(|address| memory.space.remove(address, Kind::Code))
    }

    pub fn define_variable(&self, executable: u64, gpu: usize, name: &str, address: u64) -> Result {
        let meaning = Meaning::Variable { constant: false };
        self.objects.lock().define(executable, Symbol { name: name.into(), gpu, address, size: 0, meaning })
    }

    /// Returns the address at which the reader's code object was loaded.
    pub fn load(&self, memory: &Memory, executable: u64, gpu: usize, reader: u64) -> Result<u64> {
        let mut objects = self.objects.lock();
        objects.unfrozen(executable)?;
        let bytes = objects.readers.get(&reader).cloned().ok_or(Status::INVALID_CODE_OBJECT_READER)?;
        let object = CodeObject::parse(&bytes, self.target.machines)?;

        // Writable throughout, as under ROCr: `hipMemcpyToSymbol` writes to constants.
        let region = memory.allocate(Pool::of_gpu(gpu), object.size, Kind::Code)?;
        let load_address = region.start;
        objects.executable(executable)?.load_addresses.push(load_address);
        object.segments.iter().for_each(|segment| region.write(segment.offset, segment.bytes));
        for relocation in &object.relocations {
            let target = match relocation.target {
                Referent::Own(offset) => load_address.wrapping_add(offset),
                Referent::Absolute(address) => address,
                Referent::External(name) => {
                    let symbol =
                        objects.find(executable, gpu, name).map_err(|_| Status::VARIABLE_UNDEFINED)?;
                    objects.symbols[&symbol].address
                }
            };
            region.write(relocation.offset, &relocation.bytes(target));
        }

        let code = (region.host + object.code.offset) as *const u8;
        // SAFETY: the segment is inside the region, which nothing else knows of yet.
        let code = unsafe { std::slice::from_raw_parts(code, object.code.bytes.len()) };
        let program = Program::new(self.target, load_address + object.code.offset, code);
        let code = Arc::new(Code::new(program, load_address, Arc::clone(&bytes)));
        for definition in &object.definitions {
            let &code_object::Definition { name, offset, size, meaning } = definition;
            let address = load_address + offset;
            objects.define(executable, Symbol { name: name.into(), gpu, address, size, meaning })?;
            if let (Some(name), Meaning::Kernel(descriptor)) = (name.strip_suffix(".kd"), meaning) {
                let kernel = Kernel {
                    name: name.into(),
                    code: Arc::clone(&code),
                    private_bytes: descriptor.private_segment_size,
                    argument_bytes: descriptor.kernarg_size,
                };
                self.kernels.write().insert(address, Arc::new(kernel));
            }
        }
        Ok(load_address)
    }

    pub fn freeze(&self, executable: u64) -> Result {
        self.objects.lock().unfrozen(executable).map(|executable| executable.frozen = true)
    }

    pub fn find_symbol(&self, executable: u64, gpu: usize, name: &str) -> Result<u64> {
        self.objects.lock().find(executable, gpu, name)
    }

    pub fn symbols(&self, executable: u64) -> Result<Vec<u64>> {
        Ok(self.objects.lock().executable(executable)?.symbols.values().copied().collect())
    }

    pub fn symbol(&self, handle: u64) -> Result<Symbol> {
        self.objects.lock().symbols.get(&handle).cloned().ok_or(Status::INVALID_EXECUTABLE_SYMBOL)
    }

    pub fn kernel(&self, kernel_object: u64) -> Option<Arc<Kernel>> {
        self.kernels.read().get(&kernel_object).cloned()
    }
}
