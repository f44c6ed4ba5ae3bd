//! What the work-items of a sub-group or a work-group do together. The algorithms are in `collectives`.

use spirv::{GroupOperation, Op, Scope};

use super::builder::Builder;
use super::collectives::Combiner;
use crate::binary::Instruction;
use crate::error::{Result, malformed, unsupported};
use crate::ir::types::{I32, I64, Space, Type};
use crate::ir::{Binary, Cast, Opcode, Predicate, SyncScope, Value};
use crate::support;

/// The operation of a reduction or a scan.
fn combiner(op: Op) -> Option<Combiner> {
    use Op::*;
    Some(match op {
        GroupIAdd | GroupNonUniformIAdd => Combiner::Binary(Binary::Add),
        GroupFAdd | GroupNonUniformFAdd => Combiner::Binary(Binary::FAdd),
        GroupIMulKHR | GroupNonUniformIMul => Combiner::Binary(Binary::Mul),
        GroupFMulKHR | GroupNonUniformFMul => Combiner::Binary(Binary::FMul),
        GroupSMin | GroupNonUniformSMin => Combiner::SignedMin,
        GroupUMin | GroupNonUniformUMin => Combiner::UnsignedMin,
        GroupFMin | GroupNonUniformFMin => Combiner::FloatMin,
        GroupSMax | GroupNonUniformSMax => Combiner::SignedMax,
        GroupUMax | GroupNonUniformUMax => Combiner::UnsignedMax,
        GroupFMax | GroupNonUniformFMax => Combiner::FloatMax,
        GroupBitwiseAndKHR | GroupLogicalAndKHR | GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => {
            Combiner::Binary(Binary::And)
        }
        GroupBitwiseOrKHR | GroupLogicalOrKHR | GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => {
            Combiner::Binary(Binary::Or)
        }
        GroupBitwiseXorKHR | GroupLogicalXorKHR | GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => {
            Combiner::Binary(Binary::Xor)
        }
        _ => return None,
    })
}

/// Reads whether it is a reduction or a scan.
fn mode(operands: &mut Instruction) -> Result<GroupOperation> {
    let known =
        GroupOperation::from_u32(operands.word()?).filter(|mode| *mode <= GroupOperation::ClusteredReduce);
    known.ok_or_else(|| unsupported!("an operation on a partition of a sub-group"))
}

impl Builder<'_, '_> {
    pub fn group(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Value> {
        use Op::*;
        Ok(match op {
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
                let combiner = combiner(op).ok_or_else(|| support::refusal(op as u32))?;
                let (is_work_group, mode) = (self.is_work_group(&mut operands)?, mode(&mut operands)?);
                let value = self.operand(&mut operands)?;
                self.map(&value, |builder, component| {
                    builder.collective(is_work_group, combiner, mode, component)
                })
            }
        })
    }

    pub fn group_effect(&mut self, op: Op, mut operands: Instruction) -> Result {
        if op == Op::GroupWaitEvents {
            return self.group_barrier(operands.id()?, SyncScope::WorkItem);
        }
        self.block_write(operands)
    }

    /// Reads a scope, which is that of a work-group or else of a sub-group.
    fn is_work_group(&self, operands: &mut Instruction) -> Result<bool> {
        match self.scope(operands.id()?) {
            Some(scope @ (Scope::Workgroup | Scope::Subgroup)) => Ok(scope == Scope::Workgroup),
            _ => Err(unsupported!("an operation on a group that is neither a work-group nor a sub-group")),
        }
    }

    fn vote_or_broadcast(&mut self, op: Op, mut operands: Instruction) -> Result<Value> {
        let (is_work_group, value) = (self.is_work_group(&mut operands)?, self.operand(&mut operands)?);
        if op != Op::GroupBroadcast {
            let is_all = op == Op::GroupAll;
            if !is_work_group {
                return Ok(self.vote(&value, is_all));
            }
            let combiner = Combiner::Binary(if is_all { Binary::And } else { Binary::Or });
            return Ok(self.collective(true, combiner, GroupOperation::Reduce, &value));
        }
        // The source is a linear id, or a vector of an id for each axis.
        let id = self.operand(&mut operands)?;
        let id = self.resize(&id, &id.ty.with_scalar(I32), false);
        let source = (0..id.ty.width().min(3)).rev().fold(Value::i32(0), |outer, axis| {
            let (size, id) = (self.local_size(axis as usize), self.component(&id, axis));
            let row = self.binary(Binary::Mul, &outer, &size);
            self.binary(Binary::Add, &row, &id)
        });
        if !is_work_group {
            return Ok(self.shuffle_from_one(&value, &source));
        }
        let index = self.local_index();
        let is_source = self.compare(Predicate::Eq, &index, &source);
        Ok(self.broadcast(&value, &is_source))
    }

    fn first_lane(&mut self) -> Value {
        let active = self.ballot(&Value::bool(true));
        let first = self.count_zeros("cttz", &active);
        self.resize(&first, &I32, false)
    }

    /// The shuffles that take a value and a number.
    fn exchange(&mut self, op: Op, mut operands: Instruction) -> Result<Value> {
        use Op::*;
        let [value, number] = self.take(&mut operands)?;
        let (number, lane) = (self.resize(&number, &I32, false), self.sub_group_lane());
        let source = match op {
            SubgroupShuffleXorINTEL | GroupNonUniformShuffleXor => self.binary(Binary::Xor, &lane, &number),
            GroupNonUniformShuffleUp => self.binary(Binary::Sub, &lane, &number),
            GroupNonUniformShuffleDown => self.binary(Binary::Add, &lane, &number),
            GroupNonUniformRotateKHR => {
                let (size, moved) = (self.cluster_size(operands)?, self.binary(Binary::Add, &lane, &number));
                let within = self.with_constant(Binary::Sub, &size, 1);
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
        let source = self.binary(if is_down { Binary::Add } else { Binary::Sub }, &lane, &distance);
        let from_lower = self.shuffle(&lower, &source);
        if lower == upper {
            return Ok(from_lower);
        }
        let (from_upper, border) =
            (self.shuffle(&upper, &source), if is_down { self.unit.sub_group_size } else { 0 });
        let is_lower = self.compare(Predicate::Slt, &source, &Value::i32(border));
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
            let (mode, value) = (mode(&mut operands)?, self.operand(&mut operands)?);
            let size = self.cluster_size(operands)?;
            return Ok(self.map(&value, |builder, component| {
                builder.over_active_lanes(combiner, mode, component, &size)
            }));
        }
        Ok(match op {
            GroupNonUniformElect => {
                let (lane, first) = (self.sub_group_lane(), self.first_lane());
                self.compare(Predicate::Eq, &lane, &first)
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
                let same = self.compare(
                    if value.ty.is_float() { Predicate::FOeq } else { Predicate::Eq },
                    &value,
                    &first,
                );
                let same = self.fold(&same, |builder, left, right| builder.binary(Binary::And, left, right));
                self.vote(&same, true)
            }
            GroupNonUniformBallot => {
                let condition = self.operand(&mut operands)?;
                let lanes = self.ballot(&condition);
                let wide = self.resize(&lanes, &Type::Int(128), false);
                self.cast(Cast::Bitcast, &wide, ty)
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
        let wide = self.cast(Cast::Bitcast, &words, &Type::Int(128));
        let bits = self.resize(&wide, &I64, false);
        let bits = self.with_constant(Binary::And, &bits, u64::MAX >> (64 - self.unit.sub_group_size));
        let lane = if operands.is_empty() { self.sub_group_lane() } else { self.operand(&mut operands)? };
        let lane = self.resize(&lane, &I64, false);
        Ok(match op {
            GroupNonUniformBallotFindLSB => self.count_zeros("cttz", &bits),
            GroupNonUniformBallotFindMSB => {
                let zeros = self.count_zeros("ctlz", &bits);
                self.binary(Binary::Sub, &Value::i64(63), &zeros)
            }
            GroupNonUniformBallotBitCount => {
                let lowest_left_out = match mode {
                    Some(GroupOperation::InclusiveScan) => 2,
                    Some(GroupOperation::ExclusiveScan) => 1,
                    _ => 0,
                };
                let end = self.binary(Binary::Shl, &Value::i64(lowest_left_out), &lane);
                let mask = self.with_constant(Binary::Sub, &end, 1);
                let counted = self.binary(Binary::And, &bits, &mask);
                self.intrinsic("ctpop", &counted, &[])
            }
            _ => self.binary(Binary::LShr, &bits, &lane),
        })
    }

    /// In Intel's block reads and writes, the lanes take turns at consecutive elements.
    fn block_address(&mut self, ty: &Type, pointer: &Value, component: u32) -> Value {
        let lane = self.sub_group_lane();
        let index = self.with_constant(Binary::Add, &lane, (component * self.unit.sub_group_size).into());
        self.element_address(ty.scalar(), pointer, &index)
    }

    fn block_write(&mut self, mut operands: Instruction) -> Result {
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
        let [first, step] = [first, step].map(|number| self.resize(&number, &I64, false));
        let copy = Opcode::Copy { alignments: [element.alignment(); 2], volatile: false };
        self.count_up([&first, &count, &step], &Value::bool(false), |builder, index, unused| {
            let [to, from] = [(&target, &strides[0]), (&source, &strides[1])].map(|(start, stride)| {
                let index = builder.binary(Binary::Mul, index, stride);
                builder.element_address(&element, start, &index)
            });
            builder.effect(copy, &[&to, &from, &Value::i64(element.size())]);
            unused.clone()
        });
        Ok(Value::zero(ty))
    }
}
