//! A work-item's place in its launch.
//!
//! icpx casts and indexes the built-in variables as ordinary memory. So a function fills a stack slot for each that it
//! uses, and LLVM keeps only what is read. A launch counts work-items in 32 bits, and so do we.

use spirv::BuiltIn;

use super::builder::Builder;
use super::kernel::MAX_GROUP_SIZE;
use crate::error::{Result, unsupported};
use crate::ir::types::{I32, I64, Space, Type};
use crate::ir::{Access, Binary, Cast, Opcode, Value};

const AXES: [&str; 3] = ["x", "y", "z"];

// Which 32-bit words of the hidden arguments have what, from code object version 5. The dispatch packet has the same,
// but lies in the host's memory, and reading it there can take longer than all the rest of a short kernel.
/// One for each axis.
const GROUP_COUNTS: usize = 0;
/// 16 bits for each axis, and then 16 that are zero when all work-groups have one size.
const GROUP_SIZES: usize = 3;
/// In the lower 16 bits.
const DIMENSIONS: usize = 16;

impl Builder<'_, '_> {
    pub fn built_in_variable(&mut self, number: u32, pointer: &Type, data: &Type) -> Result<Value> {
        let built_in =
            BuiltIn::from_u32(number).ok_or_else(|| unsupported!("the built-in variable {number}"))?;
        let value = self.each_component(data, |builder, index| {
            let component = builder.built_in(built_in, index as usize)?;
            Ok(builder.resize(&component, data.scalar(), false))
        })?;
        let slot = self.slot(data, None);
        self.store(&value, &slot);
        Ok(self.cast(Cast::AddrSpace, &slot, &pointer.in_space(Space::BuiltIn)))
    }

    fn built_in(&mut self, built_in: BuiltIn, component: usize) -> Result<Value> {
        let (axis, size) = (component.min(2), u64::from(self.unit.sub_group_size));
        Ok(match built_in {
            BuiltIn::LocalInvocationId => self.local_id(axis),
            BuiltIn::WorkgroupId => self.group_id(axis),
            BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize => self.local_size(axis),
            BuiltIn::NumWorkgroups => self.hidden_argument(GROUP_COUNTS + axis),
            BuiltIn::GlobalSize => self.global_size(axis),
            BuiltIn::GlobalOffset => self.global_offset(axis),
            BuiltIn::GlobalInvocationId => {
                let index = self.global_index(axis);
                if !self.unit.options.global_offset {
                    return Ok(index);
                }
                let [index, offset] =
                    [index, self.global_offset(axis)].map(|part| self.resize(&part, &I64, false));
                self.without_wrap(Binary::Add, &index, &offset)
            }
            BuiltIn::LocalInvocationIndex => self.local_index(),
            BuiltIn::GlobalLinearId => self.linear(&I64, Self::global_index, Self::global_size),
            BuiltIn::WorkDim => {
                let word = self.hidden_argument(DIMENSIONS);
                self.with_constant(Binary::And, &word, 0xffff)
            }
            BuiltIn::SubgroupMaxSize => Value::bits(&I32, size),
            BuiltIn::SubgroupLocalInvocationId => self.sub_group_lane(),
            BuiltIn::SubgroupSize => self.sub_group_size(),
            BuiltIn::SubgroupId => {
                let index = self.local_index();
                self.with_constant(Binary::UDiv, &index, size)
            }
            BuiltIn::NumSubgroups | BuiltIn::NumEnqueuedSubgroups => {
                let items = self.group_items();
                let rounded = self.without_wrap(Binary::Add, &items, &Value::bits(&I32, size - 1));
                self.with_constant(Binary::UDiv, &rounded, size)
            }
            BuiltIn::SubgroupEqMask
            | BuiltIn::SubgroupGeMask
            | BuiltIn::SubgroupGtMask
            | BuiltIn::SubgroupLeMask
            | BuiltIn::SubgroupLtMask => self.lane_mask(built_in, component as u64),
            _ => return Err(unsupported!("the built-in variable {built_in:?}")),
        })
    }

    fn known_local_size(&self, axis: usize) -> Option<u32> {
        let largest = self.unit.kernel.and_then(|kernel| kernel.max_group_size);
        self.known_size.map(|size| size[axis]).or(largest.map(|size| size[axis]).filter(|size| *size == 1))
    }

    /// Writes code twice: for work-groups of this size, and for all others.
    pub fn with_known_size_if(&mut self, size: [u32; 3], write: impl Fn(&mut Self) -> Value) -> Value {
        let sizes = self.hidden_arguments(&I64, GROUP_SIZES);
        let has_size = self.equals(&sizes, size.into_iter().rfold(0, |all, own| all << 16 | u64::from(own)));
        let for_size = |builder: &mut Self| {
            let before = builder.known_size.replace(size);
            let value = write(builder);
            builder.known_size = before;
            value
        };
        self.if_else(&has_size, for_size, &write)
    }

    fn local_id(&mut self, axis: usize) -> Value {
        if self.known_local_size(axis) == Some(1) {
            return Value::i32(0);
        }
        self.call(&I32, &format!("llvm.amdgcn.workitem.id.{}", AXES[axis]), &[])
    }

    fn group_id(&mut self, axis: usize) -> Value {
        self.call(&I32, &format!("llvm.amdgcn.workgroup.id.{}", AXES[axis]), &[])
    }

    fn hidden_argument(&mut self, word: usize) -> Value {
        self.hidden_arguments(&I32, word)
    }

    fn hidden_arguments(&mut self, ty: &Type, word: usize) -> Value {
        let start = self.call(&Space::Constant.pointer(), "llvm.amdgcn.implicitarg.ptr", &[]);
        let address = self.element_address(&I32, &start, &Value::i64(word as u64));
        self.emit(ty, Opcode::Load(Access { invariant: true, ..Access::aligned(4) }), &[&address])
    }

    pub fn local_size(&mut self, axis: usize) -> Value {
        if let Some(size) = self.known_local_size(axis) {
            return Value::i32(size);
        }
        // Only whole words can be read into scalar registers. The mask also tells LLVM how small the size is.
        let word = self.hidden_argument(GROUP_SIZES + axis / 2);
        let half = self.with_constant(Binary::LShr, &word, 16 * (axis as u64 % 2));
        self.with_constant(Binary::And, &half, (2 * MAX_GROUP_SIZE - 1).into())
    }

    /// Every work-group of a launch has the same size.
    fn global_size(&mut self, axis: usize) -> Value {
        let (count, size) = (self.hidden_argument(GROUP_COUNTS + axis), self.local_size(axis));
        self.without_wrap(Binary::Mul, &count, &size)
    }

    fn global_offset(&mut self, axis: usize) -> Value {
        let Some(offset) = self.global_offset.clone() else { return Value::i32(0) };
        self.emit(&I32, Opcode::ExtractValue(axis as u32), &[&offset])
    }

    /// The global id, without the offset.
    fn global_index(&mut self, axis: usize) -> Value {
        let (group, size, local) = (self.group_id(axis), self.local_size(axis), self.local_id(axis));
        let first = self.without_wrap(Binary::Mul, &group, &size);
        self.without_wrap(Binary::Add, &first, &local)
    }

    /// The work-item's number in its work-group. Waves are filled in this order.
    pub fn local_index(&mut self) -> Value {
        self.linear(&I32, Self::local_id, Self::local_size)
    }

    fn linear(
        &mut self,
        ty: &Type,
        id: fn(&mut Self, usize) -> Value,
        size: fn(&mut Self, usize) -> Value,
    ) -> Value {
        let outermost = id(self, 2);
        let outermost = self.resize(&outermost, ty, false);
        [1, 0].into_iter().fold(outermost, |outer, axis| {
            let [id, size] = [id(self, axis), size(self, axis)].map(|part| self.resize(&part, ty, false));
            let row = self.without_wrap(Binary::Mul, &outer, &size);
            self.without_wrap(Binary::Add, &row, &id)
        })
    }

    /// How many work-items the work-group has.
    pub fn group_items(&mut self) -> Value {
        let [x, y, z] = [0, 1, 2].map(|axis| self.local_size(axis));
        let plane = self.without_wrap(Binary::Mul, &x, &y);
        self.without_wrap(Binary::Mul, &plane, &z)
    }

    /// One 32-bit word of a mask of the lanes before, at or after this one.
    fn lane_mask(&mut self, built_in: BuiltIn, word: u64) -> Value {
        if word >= 2 {
            return Value::i32(0);
        }
        let lane = self.sub_group_lane();
        let lane = self.resize(&lane, &I64, false);
        let own = self.binary(Binary::Shl, &Value::i64(1), &lane);
        let before = self.with_constant(Binary::Sub, &own, 1);
        let through = self.binary(Binary::Or, &before, &own);
        let all = u64::MAX >> (64 - self.unit.sub_group_size);
        let mask = match built_in {
            BuiltIn::SubgroupLtMask => before,
            BuiltIn::SubgroupLeMask => through,
            BuiltIn::SubgroupGeMask => self.with_constant(Binary::Xor, &before, all),
            BuiltIn::SubgroupGtMask => self.with_constant(Binary::Xor, &through, all),
            _ => own,
        };
        self.with_constant(Binary::LShr, &mask, 32 * word)
    }
}
