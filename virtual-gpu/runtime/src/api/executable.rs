//! Code objects, executables and symbols.

use super::unimplemented::unknown_attribute;
use super::{Info, List, Out, Text, call, given};
use crate::agent::Agent;
use crate::loader::Meaning;
use crate::status::{Status, require};

const TYPE: u32 = 0;
const NAME_LENGTH: u32 = 1;
const NAME: u32 = 2;
const VARIABLE_SIZE: u32 = 9;
const VARIABLE_IS_CONST: u32 = 10;
const KERNARG_SEGMENT_SIZE: u32 = 11;
const GROUP_SEGMENT_SIZE: u32 = 13;
const PRIVATE_SEGMENT_SIZE: u32 = 14;
const DYNAMIC_CALLSTACK: u32 = 15;
const AGENT: u32 = 20;
const VARIABLE_ADDRESS: u32 = 21;
const KERNEL_OBJECT: u32 = 22;
const TYPE_VARIABLE: u32 = 0;
const TYPE_KERNEL: u32 = 1;

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_reader_create_from_memory(
    bytes: List<u8>,
    size: usize,
    reader: Out<u64>,
) -> Status {
    call(|system| {
        require(size > 0, Status::INVALID_ARGUMENT)?;
        reader.put(system.loader.create_reader(bytes.get(size)?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_reader_destroy(reader: u64) -> Status {
    call(|system| system.loader.destroy_reader(reader))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_create_alt(
    _profile: u32,
    _rounding: u32,
    _options: Text,
    executable: Out<u64>,
) -> Status {
    call(|system| executable.put(system.loader.create_executable()))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_destroy(executable: u64) -> Status {
    call(|system| system.loader.destroy_executable(&system.memory, executable))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_agent_global_variable_define(
    executable: u64,
    agent: u64,
    name: Text,
    address: u64,
) -> Status {
    call(|system| system.loader.define_variable(executable, system.gpu(agent)?, name.get()?, address))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_load_agent_code_object(
    executable: u64,
    agent: u64,
    reader: u64,
    _options: Text,
    loaded: Option<&mut u64>,
) -> Status {
    call(|system| {
        let address = system.loader.load(&system.memory, executable, system.gpu(agent)?, reader)?;
        if let Some(loaded) = loaded {
            *loaded = address;
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_freeze(executable: u64, _options: Text) -> Status {
    call(|system| system.loader.freeze(executable))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_get_symbol_by_name(
    executable: u64,
    name: Text,
    agent: Option<&u64>,
    symbol: Out<u64>,
) -> Status {
    call(|system| {
        // Every symbol belongs to an agent.
        let gpu = system.gpu(*agent.ok_or(Status::INVALID_SYMBOL_NAME)?)?;
        symbol.put(system.loader.find_symbol(executable, gpu, name.get()?)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_iterate_symbols(
    executable: u64,
    visitor: Option<extern "C" fn(u64, u64, usize) -> Status>,
    data: usize,
) -> Status {
    call(|system| {
        let (visitor, symbols) = (given(visitor)?, system.loader.symbols(executable)?);
        symbols.into_iter().try_for_each(|symbol| visitor(executable, symbol, data).into_result())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_symbol_get_info(symbol: u64, attribute: u32, value: Info) -> Status {
    call(|system| {
        let symbol = system.loader.symbol(symbol)?;
        match (attribute, symbol.meaning) {
            (NAME_LENGTH, _) => value.put(symbol.name.len() as u32),
            (NAME, _) => value.put_bytes(symbol.name.as_bytes()),
            (AGENT, _) => value.put(Agent::Gpu(symbol.gpu).handle()),
            (VARIABLE_ADDRESS | KERNEL_OBJECT, _) => value.put(symbol.address),
            (VARIABLE_SIZE, _) => value.put(symbol.size as u32),
            (TYPE, Meaning::Variable { .. }) => value.put(TYPE_VARIABLE),
            (VARIABLE_IS_CONST, Meaning::Variable { constant }) => value.put(constant),
            (TYPE, Meaning::Kernel(_)) => value.put(TYPE_KERNEL),
            (KERNARG_SEGMENT_SIZE, Meaning::Kernel(kernel)) => value.put(kernel.kernarg_size),
            (GROUP_SEGMENT_SIZE, Meaning::Kernel(kernel)) => value.put(kernel.group_segment_size),
            (PRIVATE_SEGMENT_SIZE, Meaning::Kernel(kernel)) => value.put(kernel.private_segment_size),
            (DYNAMIC_CALLSTACK, Meaning::Kernel(kernel)) => value.put(kernel.dynamic_stack),
            // These are of the other kind of symbol, which does not keep HIP from asking.
            (VARIABLE_IS_CONST | KERNARG_SEGMENT_SIZE | GROUP_SEGMENT_SIZE..=DYNAMIC_CALLSTACK, _) => {
                Err(Status::INVALID_ARGUMENT)
            }
            _ => Err(unknown_attribute("hsa_executable_symbol_get_info", attribute)),
        }
    })
}
