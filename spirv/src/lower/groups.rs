//! What the work-items of a sub-group or a work-group do together. The loops are in `runtime/groups.ll`.

use spirv::{GroupOperation, Op, Scope};

use super::builder::Builder;
use crate::binary::Instruction;
use crate::error::{Result, malformed, unsupported};
use crate::llvm::Value;
use crate::module::types::{BOOL, I32, I64, Space, Type};

/// The runtime's name for the operation of a reduction or a scan.
fn combiner(op: Op) -> Option<&'static str> {
    use Op::*;
    Some(match op {
        GroupIAdd | GroupNonUniformIAdd => "add",
        GroupFAdd | GroupNonUniformFAdd => "fadd",
        GroupIMulKHR | GroupNonUniformIMul => "mul",
        GroupFMulKHR | GroupNonUniformFMul => "fmul",
        GroupSMin | GroupNonUniformSMin => "smin",
        GroupUMin | GroupNonUniformUMin => "umin",
        GroupFMin | GroupNonUniformFMin => "minnum",
        GroupSMax | GroupNonUniformSMax => "smax",
        GroupUMax | GroupNonUniformUMax => "umax",
        GroupFMax | GroupNonUniformFMax => "maxnum",
        GroupBitwiseAndKHR | GroupLogicalAndKHR | GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => {
            "and"
        }
        GroupBitwiseOrKHR | GroupLogicalOrKHR | GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => "or",
        GroupBitwiseXorKHR | GroupLogicalXorKHR | GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => {
            "xor"
        }
        _ => return None,
    })
}

fn identity(combiner: &str, ty: &Type) -> Value {
    let sign = 1 << (ty.bits() - 1);
    match combiner {
        "mul" => Value::bits(ty, 1),
        "fmul" => Value::float(ty, 1.0),
        "smin" => Value::bits(ty, sign - 1),
        "smax" => Value::bits(ty, sign),
        "umin" | "and" => Value::bits(ty, u64::MAX),
        "minnum" => Value::float(ty, f64::INFINITY),
        "maxnum" => Value::float(ty, f64::NEG_INFINITY),
        "cmul" => {
            Value::new(ty, format_args!("<{}, {}>", Value::float(ty.scalar(), 1.0), Value::zero(ty.scalar())))
        }
        _ => Value::zero(ty),
    }
}

impl Builder<'_, '_> {
    pub fn group(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Option<Value>> {
        use Op::*;
        Ok(Some(match op {
            SubgroupShuffleINTEL | SubgroupShuffleXorINTEL => self.exchange(op, operands)?,
            SubgroupShuffleDownINTEL | SubgroupShuffleUpINTEL => self.shift_across(op, operands)?,
            SubgroupBlockReadINTEL => {
                let pointer = self.address(&mut operands)?;
                self.each_component(ty, |builder, index| {
                    let address = builder.block_address(ty, &pointer, index);
                    Ok(builder.load(ty.scalar(), &address))
                })?
            }
            GroupAsyncCopy => self.async_copy(ty, operands)?,
            GroupAll | GroupAny | GroupBroadcast => self.vote_or_broadcast(op, operands)?,
            _ if (GroupNonUniformElect..=GroupNonUniformLogicalXor).contains(&op)
                || op == GroupNonUniformRotateKHR =>
            {
                if self.is_work_group(&mut operands)? {
                    return Err(unsupported!("Op{op:?} on a work-group"));
                }
                self.non_uniform(op, ty, operands)?
            }
            _ => {
                let Some(combiner) = combiner(op) else { return Ok(None) };
                let (is_work_group, mode) =
                    (self.is_work_group(&mut operands)?, Value::i32(operands.word()?));
                let value = self.operand(&mut operands)?;
                self.map(&value, |builder, component| {
                    builder.collective(is_work_group, combiner, &mode, component)
                })
            }
        }))
    }

    /// Reads a scope, which is that of a work-group or else of a sub-group.
    fn is_work_group(&self, operands: &mut Instruction) -> Result<bool> {
        match self.scope(operands.id()?) {
            Some(scope @ (Scope::Workgroup | Scope::Subgroup)) => Ok(scope == Scope::Workgroup),
            _ => Err(unsupported!("an operation on a group that is neither a work-group nor a sub-group")),
        }
    }

    /// A reduction or a scan, as `mode` says, that every work-item of the group takes part in.
    pub fn collective(&mut self, is_work_group: bool, combiner: &str, mode: &Value, value: &Value) -> Value {
        let (index, items, identity) =
            (self.local_index(), self.group_items(), identity(combiner, &value.ty));
        let group = if is_work_group { "work_group" } else { "sub_group" };
        let name = format!("urhip.{group}.{combiner}.{}", value.ty.suffix());
        self.call(&value.ty, &name, &[value, &identity, mode, &index, &items])
    }

    fn vote_or_broadcast(&mut self, op: Op, mut operands: Instruction) -> Result<Value> {
        let (is_work_group, value) = (self.is_work_group(&mut operands)?, self.operand(&mut operands)?);
        if op != Op::GroupBroadcast {
            let (is_all, reduce) = (op == Op::GroupAll, Value::i32(GroupOperation::Reduce as u32));
            if !is_work_group {
                return Ok(self.vote(&value, is_all));
            }
            return Ok(self.collective(true, if is_all { "and" } else { "or" }, &reduce, &value));
        }
        // The source is a linear id, or a vector of an id for each axis.
        let id = self.operand(&mut operands)?;
        let id = self.resize(&id, &id.ty.with_scalar(I32), false);
        let source = (0..id.ty.width().min(3)).rev().fold(Value::i32(0), |outer, axis| {
            let (size, id) = (self.local_size(axis as usize), self.component(&id, axis));
            let row = self.binary("mul", &outer, &size);
            self.binary("add", &row, &id)
        });
        if !is_work_group {
            return Ok(self.shuffle(&value, &source));
        }
        let index = self.local_index();
        let is_source = self.compare("icmp eq", &index, &source);
        Ok(self.each_integer(&value, |builder, bits| {
            builder.call(&bits.ty, &format!("urhip.broadcast.{}", bits.ty.suffix()), &[bits, &is_source])
        }))
    }

    /// Applies `compute` to the bits of each component.
    fn each_integer(&mut self, value: &Value, compute: impl FnMut(&mut Self, &Value) -> Value) -> Value {
        let bits = self.reinterpret(value, &value.ty.as_integers());
        let result = self.map(&bits, compute);
        self.reinterpret(&result, &value.ty)
    }

    /// The value that `lane` of this sub-group has.
    fn shuffle(&mut self, value: &Value, lane: &Value) -> Value {
        let lane = self.resize(lane, &I32, false);
        let lane = self.call(&I32, "urhip.wave_lane_of", &[&lane]);
        self.each_integer(value, |builder, bits| {
            builder.call(&bits.ty, &format!("urhip.shuffle.{}", bits.ty.suffix()), &[bits, &lane])
        })
    }

    /// The bits of the active lanes of this sub-group for which the condition holds.
    fn ballot(&mut self, condition: &Value) -> Value {
        self.call(&I64, "urhip.sub_group_ballot", &[condition])
    }

    fn vote(&mut self, condition: &Value, is_all: bool) -> Value {
        let counted = self.with_constant("xor", condition, is_all.into());
        let lanes = self.ballot(&counted);
        self.compare(if is_all { "icmp eq" } else { "icmp ne" }, &lanes, &Value::i64(0))
    }

    fn first_lane(&mut self) -> Value {
        let active = self.ballot(&Value::bits(&BOOL, 1));
        let first = self.count_zeros("cttz", &active);
        self.resize(&first, &I32, false)
    }

    /// The shuffles that take a value and a number.
    fn exchange(&mut self, op: Op, mut operands: Instruction) -> Result<Value> {
        use Op::*;
        let [value, number] = self.take(&mut operands)?;
        let (number, lane) = (self.resize(&number, &I32, false), self.sub_group_lane());
        let source = match op {
            SubgroupShuffleXorINTEL | GroupNonUniformShuffleXor => self.binary("xor", &lane, &number),
            GroupNonUniformShuffleUp => self.binary("sub", &lane, &number),
            GroupNonUniformShuffleDown => self.binary("add", &lane, &number),
            GroupNonUniformRotateKHR => {
                let (size, moved) = (self.cluster_size(operands)?, self.binary("add", &lane, &number));
                let within = self.with_constant("sub", &size, 1);
                self.select_bits(&lane, &moved, &within)
            }
            _ => number,
        };
        Ok(self.shuffle(&value, &source))
    }

    /// Intel's shifts, which go on into a second value past the end of the sub-group.
    fn shift_across(&mut self, op: Op, mut operands: Instruction) -> Result<Value> {
        let [lower, upper, distance] = self.take(&mut operands)?;
        let is_down = op == Op::SubgroupShuffleDownINTEL;
        let (lane, distance) = (self.sub_group_lane(), self.resize(&distance, &I32, false));
        let source = self.binary(if is_down { "add" } else { "sub" }, &lane, &distance);
        let from_lower = self.shuffle(&lower, &source);
        if lower.text == upper.text {
            return Ok(from_lower);
        }
        let (from_upper, border) =
            (self.shuffle(&upper, &source), if is_down { self.unit.sub_group_size } else { 0 });
        let is_lower = self.compare("icmp slt", &source, &Value::i32(border));
        Ok(self.select(&is_lower, &from_lower, &from_upper))
    }

    /// An optional last operand. Without it, the sub-group is one cluster.
    fn cluster_size(&mut self, mut operands: Instruction) -> Result<Value> {
        if operands.is_empty() {
            return Ok(Value::i32(self.unit.sub_group_size));
        }
        let size = self.operand(&mut operands)?;
        Ok(self.resize(&size, &I32, false))
    }

    /// The operations of those work-items of a sub-group that are active.
    fn non_uniform(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Value> {
        use Op::*;
        if let Some(combiner) = combiner(op) {
            let (mode, value) = (Value::i32(operands.word()?), self.operand(&mut operands)?);
            let size = self.cluster_size(operands)?;
            return Ok(self.map(&value, |builder, component| {
                let name = format!("urhip.active_lanes.{combiner}.{}", component.ty.suffix());
                builder.call(
                    &component.ty,
                    &name,
                    &[component, &identity(combiner, &component.ty), &mode, &size],
                )
            }));
        }
        Ok(match op {
            GroupNonUniformElect => {
                let (lane, first) = (self.sub_group_lane(), self.first_lane());
                self.compare("icmp eq", &lane, &first)
            }
            GroupNonUniformAll | GroupNonUniformAny => {
                let condition = self.operand(&mut operands)?;
                self.vote(&condition, op == GroupNonUniformAll)
            }
            GroupNonUniformBroadcastFirst | GroupNonUniformAllEqual => {
                let (value, lane) = (self.operand(&mut operands)?, self.first_lane());
                let first = self.shuffle(&value, &lane);
                if op == GroupNonUniformBroadcastFirst {
                    return Ok(first);
                }
                let same =
                    self.compare(if value.ty.is_float() { "fcmp oeq" } else { "icmp eq" }, &value, &first);
                let same = self.fold(&same, |builder, left, right| builder.binary("and", left, right));
                self.vote(&same, true)
            }
            GroupNonUniformBallot => {
                let condition = self.operand(&mut operands)?;
                let lanes = self.ballot(&condition);
                let wide = self.resize(&lanes, &Type::Int(128), false);
                self.cast("bitcast", &wide, ty)
            }
            _ if (GroupNonUniformInverseBallot..=GroupNonUniformBallotFindMSB).contains(&op) => {
                let answer = self.examine_ballot(op, operands)?;
                self.resize(&answer, ty, false)
            }
            _ => self.exchange(op, operands)?,
        })
    }

    fn examine_ballot(&mut self, op: Op, mut operands: Instruction) -> Result<Value> {
        use Op::*;
        let mode = if op == GroupNonUniformBallotBitCount {
            GroupOperation::from_u32(operands.word()?)
        } else {
            None
        };
        let words = self.operand(&mut operands)?;
        let wide = self.cast("bitcast", &words, &Type::Int(128));
        let bits = self.resize(&wide, &I64, false);
        let bits = self.with_constant("and", &bits, u64::MAX >> (64 - self.unit.sub_group_size));
        let lane = if operands.is_empty() { self.sub_group_lane() } else { self.operand(&mut operands)? };
        let lane = self.resize(&lane, &I64, false);
        Ok(match op {
            GroupNonUniformBallotFindLSB => self.count_zeros("cttz", &bits),
            GroupNonUniformBallotFindMSB => {
                let zeros = self.count_zeros("ctlz", &bits);
                self.binary("sub", &Value::i64(63), &zeros)
            }
            GroupNonUniformBallotBitCount => {
                let lowest_left_out = match mode {
                    Some(GroupOperation::InclusiveScan) => 2,
                    Some(GroupOperation::ExclusiveScan) => 1,
                    _ => 0,
                };
                let end = self.binary("shl", &Value::i64(lowest_left_out), &lane);
                let mask = self.with_constant("sub", &end, 1);
                let counted = self.binary("and", &bits, &mask);
                self.intrinsic("ctpop", &counted, &[])
            }
            _ => self.binary("lshr", &bits, &lane),
        })
    }

    /// In Intel's block reads and writes, the lanes take turns at consecutive elements.
    fn block_address(&mut self, ty: &Type, pointer: &Value, component: u32) -> Value {
        let lane = self.sub_group_lane();
        let index = self.with_constant("add", &lane, (component * self.unit.sub_group_size).into());
        self.element_address(ty.scalar(), pointer, &index)
    }

    pub fn block_write(&mut self, mut operands: Instruction) -> Result {
        let (pointer, value) = (self.address(&mut operands)?, self.operand(&mut operands)?);
        for (index, component) in (0..).zip(self.components(&value)) {
            let address = self.block_address(&value.ty, &pointer, index);
            self.store(&component, &address);
        }
        Ok(())
    }

    /// The work-items copy at once, so waiting for the event is a barrier.
    fn async_copy(&mut self, ty: &Type, mut operands: Instruction) -> Result<Value> {
        let is_work_group = self.is_work_group(&mut operands)?;
        let [target, source, count, stride] = self.take(&mut operands)?;
        let element = self.unit.pointee(&target.ty)?;
        if element.size() == 0 {
            return Err(malformed!("an asynchronous copy has elements of no size"));
        }
        // The stride is that of the side in global memory.
        let [count, stride] = [count, stride].map(|number| self.resize(&number, &I64, false));
        let to_local = target.ty.space() == Some(Space::Local);
        let strides = if to_local { [Value::i64(1), stride] } else { [stride, Value::i64(1)] };
        let (first, step) = match is_work_group {
            true => (self.local_index(), self.group_items()),
            false => (self.sub_group_lane(), self.sub_group_size()),
        };
        let [target, source] = [target, source].map(|pointer| self.flat(&pointer));
        let name = format!("urhip.copy_elements.{}.{}", element.size(), element.alignment());
        self.call(&Type::Void, &name, &[&target, &strides[0], &source, &strides[1], &count, &first, &step]);
        Ok(Value::zero(ty))
    }
}
