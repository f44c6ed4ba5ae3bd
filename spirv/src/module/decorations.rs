//! The decorations that bear on the translation. The rest are hints for other hardware.

use spirv::{Decoration, FPRoundingMode, FunctionParameterAttribute, LinkageType};

use crate::binary::Instruction;
use crate::error::{Result, malformed};

/// `HostAccessINTEL`, as icpx still numbers it.
const OLD_HOST_ACCESS: u32 = 6147;

#[derive(Clone, Debug, Default)]
pub struct Decorations {
    pub linkage: Option<(String, LinkageType)>,
    /// The name by which the host reads and writes a variable.
    pub host_name: Option<String>,
    pub built_in: Option<u32>,
    pub specialization_id: Option<u32>,
    pub alignment: Option<u64>,
    pub rounding: Option<FPRoundingMode>,
    /// The bits of `FPFastMathMode`.
    pub fast_math: u32,
    /// The most ulps by which the result may be off.
    pub max_error: Option<f32>,
    pub constant: bool,
    pub packed: bool,
    pub by_value: bool,
    pub no_alias: bool,
    pub no_signed_wrap: bool,
    pub no_unsigned_wrap: bool,
    pub saturated: bool,
    pub volatile: bool,
    pub esimd: bool,
}

impl Decorations {
    pub const NONE: &Self = &Self {
        linkage: None,
        host_name: None,
        built_in: None,
        specialization_id: None,
        alignment: None,
        rounding: None,
        fast_math: 0,
        max_error: None,
        constant: false,
        packed: false,
        by_value: false,
        no_alias: false,
        no_signed_wrap: false,
        no_unsigned_wrap: false,
        saturated: false,
        volatile: false,
        esimd: false,
    };

    /// Reads one decoration with its operands.
    pub fn read(&mut self, operands: &mut Instruction) -> Result {
        let number = operands.word()?;
        match Decoration::from_u32(number) {
            Some(Decoration::LinkageAttributes) => {
                let name = operands.string()?;
                // Intel's weak linkage is the only other kind, and links as this one does.
                let kind = LinkageType::from_u32(operands.word()?).unwrap_or(LinkageType::LinkOnceODR);
                self.linkage = Some((name, kind));
            }
            _ if number == OLD_HOST_ACCESS || number == Decoration::HostAccessINTEL as u32 => {
                operands.word()?;
                self.host_name = Some(operands.string()?);
            }
            Some(Decoration::BuiltIn) => self.built_in = Some(operands.word()?),
            Some(Decoration::SpecId) => self.specialization_id = Some(operands.word()?),
            Some(Decoration::Alignment) => self.alignment = alignment(operands.word()?)?,
            Some(Decoration::FPRoundingMode) => self.rounding = FPRoundingMode::from_u32(operands.word()?),
            Some(Decoration::FPFastMathMode) => self.fast_math = operands.word()?,
            Some(Decoration::FPMaxErrorDecorationINTEL) => {
                self.max_error = Some(f32::from_bits(operands.word()?))
            }
            Some(Decoration::FuncParamAttr) => match FunctionParameterAttribute::from_u32(operands.word()?) {
                Some(FunctionParameterAttribute::ByVal) => self.by_value = true,
                Some(FunctionParameterAttribute::NoAlias) => self.no_alias = true,
                _ => {}
            },
            Some(Decoration::Constant) => self.constant = true,
            Some(Decoration::CPacked) => self.packed = true,
            Some(Decoration::NoSignedWrap) => self.no_signed_wrap = true,
            Some(Decoration::NoUnsignedWrap) => self.no_unsigned_wrap = true,
            Some(Decoration::SaturatedConversion) => self.saturated = true,
            Some(Decoration::Volatile) => self.volatile = true,
            Some(Decoration::VectorComputeFunctionINTEL | Decoration::VectorComputeVariableINTEL) => {
                self.esimd = true
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds those of a decoration group. A name or an id belongs to one object, so no group has it.
    pub fn merge(&mut self, group: &Self) {
        self.alignment = self.alignment.or(group.alignment);
        self.rounding = self.rounding.or(group.rounding);
        self.fast_math |= group.fast_math;
        self.max_error = self.max_error.or(group.max_error);
        self.constant |= group.constant;
        self.packed |= group.packed;
        self.by_value |= group.by_value;
        self.no_alias |= group.no_alias;
        self.saturated |= group.saturated;
        self.volatile |= group.volatile;
    }
}

/// An alignment in bytes, where 0 stands for the type's own.
pub fn alignment(bytes: u32) -> Result<Option<u64>> {
    if bytes != 0 && !bytes.is_power_of_two() {
        return Err(malformed!("an alignment of {bytes} is no power of two"));
    }
    Ok((bytes != 0).then_some(bytes.into()))
}
