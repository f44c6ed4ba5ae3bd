//! A work-item's place in its launch.
//!
//! icpx casts and indexes the built-in variables as ordinary memory. So a function fills a stack slot for each that it
//! uses, and LLVM keeps only what is read. A dispatch packet counts work-items in 32 bits, and so do we.

use spirv::BuiltIn;

use super::builder::Builder;
use super::function::{OFFSET, offset_type};
use crate::error::{Result, unsupported};
use crate::llvm::Value;
use crate::module::types::{I32, I64, Space, Type};

const AXES: [&str; 3] = ["x", "y", "z"];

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
        Ok(self.cast("addrspacecast", &slot, &pointer.in_space(Space::BuiltIn)))
    }

    fn built_in(&mut self, built_in: BuiltIn, component: usize) -> Result<Value> {
        let (axis, size) = (component.min(2), u64::from(self.unit.sub_group_size));
        Ok(match built_in {
            BuiltIn::LocalInvocationId => self.local_id(axis),
            BuiltIn::WorkgroupId => self.group_id(axis),
            BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize => self.local_size(axis),
            BuiltIn::NumWorkgroups => self.call(&I32, "urhip.group_count", &[&Value::i32(axis as u32)]),
            BuiltIn::GlobalSize => self.global_size(axis),
            BuiltIn::GlobalOffset => self.global_offset(axis),
            BuiltIn::GlobalInvocationId => {
                let index = self.global_index(axis);
                if !self.unit.options.global_offset {
                    return Ok(index);
                }
                let [index, offset] =
                    [index, self.global_offset(axis)].map(|part| self.resize(&part, &I64, false));
                self.binary("add nuw", &index, &offset)
            }
            BuiltIn::LocalInvocationIndex => self.local_index(),
            BuiltIn::GlobalLinearId => self.linear(&I64, Self::global_index, Self::global_size),
            BuiltIn::WorkDim => self.call(&I32, "urhip.dimensions", &[]),
            BuiltIn::SubgroupMaxSize => Value::bits(&I32, size),
            BuiltIn::SubgroupLocalInvocationId => self.sub_group_lane(),
            BuiltIn::SubgroupSize => self.sub_group_size(),
            BuiltIn::SubgroupId => {
                let index = self.local_index();
                self.with_constant("udiv", &index, size)
            }
            BuiltIn::NumSubgroups | BuiltIn::NumEnqueuedSubgroups => {
                let items = self.group_items();
                let rounded = self.with_constant("add nuw", &items, size - 1);
                self.with_constant("udiv", &rounded, size)
            }
            BuiltIn::SubgroupEqMask
            | BuiltIn::SubgroupGeMask
            | BuiltIn::SubgroupGtMask
            | BuiltIn::SubgroupLeMask
            | BuiltIn::SubgroupLtMask => self.lane_mask(built_in, component as u64),
            _ => return Err(unsupported!("the built-in variable {built_in:?}")),
        })
    }

    fn local_id(&mut self, axis: usize) -> Value {
        self.call(&I32, &format!("llvm.amdgcn.workitem.id.{}", AXES[axis]), &[])
    }

    fn group_id(&mut self, axis: usize) -> Value {
        self.call(&I32, &format!("llvm.amdgcn.workgroup.id.{}", AXES[axis]), &[])
    }

    pub fn local_size(&mut self, axis: usize) -> Value {
        match self.unit.kernel.and_then(|kernel| kernel.group_size) {
            Some(required) => Value::i32(required[axis]),
            None => self.call(&I32, "urhip.local_size", &[&Value::i32(axis as u32)]),
        }
    }

    fn global_size(&mut self, axis: usize) -> Value {
        self.call(&I32, "urhip.global_size", &[&Value::i32(axis as u32)])
    }

    fn global_offset(&mut self, axis: usize) -> Value {
        if !self.unit.options.global_offset {
            return Value::i32(0);
        }
        self.emit(&I32, format_args!("extractvalue {} {OFFSET}, {axis}", offset_type()))
    }

    /// The global id, without the offset.
    fn global_index(&mut self, axis: usize) -> Value {
        let (group, size, local) = (self.group_id(axis), self.local_size(axis), self.local_id(axis));
        let first = self.binary("mul nuw", &group, &size);
        self.binary("add nuw", &first, &local)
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
            let row = self.binary("mul nuw", &outer, &size);
            self.binary("add nuw", &row, &id)
        })
    }

    /// How many work-items the work-group has.
    pub fn group_items(&mut self) -> Value {
        let [x, y, z] = [0, 1, 2].map(|axis| self.local_size(axis));
        let plane = self.binary("mul nuw", &x, &y);
        self.binary("mul nuw", &plane, &z)
    }

    pub fn sub_group_lane(&mut self) -> Value {
        self.call(&I32, "urhip.sub_group_lane", &[])
    }

    /// The last sub-group of a work-group may be short.
    pub fn sub_group_size(&mut self) -> Value {
        let (index, items) = (self.local_index(), self.group_items());
        self.call(&I32, "urhip.sub_group_size", &[&index, &items])
    }

    /// One 32-bit word of a mask of the lanes before, at or after this one.
    fn lane_mask(&mut self, built_in: BuiltIn, word: u64) -> Value {
        if word >= 2 {
            return Value::i32(0);
        }
        let lane = self.sub_group_lane();
        let lane = self.resize(&lane, &I64, false);
        let own = self.binary("shl", &Value::i64(1), &lane);
        let before = self.with_constant("sub", &own, 1);
        let through = self.binary("or", &before, &own);
        let all = u64::MAX >> (64 - self.unit.sub_group_size);
        let mask = match built_in {
            BuiltIn::SubgroupLtMask => before,
            BuiltIn::SubgroupLeMask => through,
            BuiltIn::SubgroupGeMask => self.with_constant("xor", &before, all),
            BuiltIn::SubgroupGtMask => self.with_constant("xor", &through, all),
            _ => own,
        };
        self.with_constant("lshr", &mask, 32 * word)
    }
}
