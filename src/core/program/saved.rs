//! The binary of a SPIR-V program: its modules, each with its options and its constants, as MessagePack.
//!
//! It holds no machine code. So reading it back compiles nothing, and it loads on any GPU and under any ROCm.

use rmpv::Value;

use super::part::Part;

pub const MAGIC: &[u8] = b"urhip SPIR-V program 1\n";
const MAX_DEPTH: usize = 16;

pub fn write(parts: &[Part]) -> Vec<u8> {
    let describe = |part: &Part| {
        let constants = part.constants.iter().map(|(id, value)| ((*id).into(), value[..].into())).collect();
        Value::Array(vec![part.spirv[..].into(), part.options.as_str().into(), Value::Map(constants)])
    };
    let mut bytes = MAGIC.to_vec();
    // Writing to a vector cannot fail.
    let _ = rmpv::encode::write_value(&mut bytes, &parts.iter().map(describe).collect());
    bytes
}

pub fn read(bytes: &[u8]) -> Option<Vec<Part>> {
    let parts = rmpv::decode::read_value_with_max_depth(&mut bytes.strip_prefix(MAGIC)?, MAX_DEPTH).ok()?;
    let constant =
        |(id, value): &(Value, Value)| Some((id.as_u64()?.try_into().ok()?, value.as_slice()?.to_vec()));
    let part = |part: &Value| {
        let constants = part[2].as_map()?.iter().map(constant).collect::<Option<_>>()?;
        Some(Part { spirv: part[0].as_slice()?.into(), options: part[1].as_str()?.into(), constants })
    };
    parts.as_array()?.iter().map(part).collect()
}
