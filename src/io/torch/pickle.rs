//! A machine for the binary pickle protocols, 2 to 5. It builds plain values, and never imports or calls anything.

use super::calls::{self, Global};
use super::value::{Id, Value};
use crate::io::error::{Cause, refuse, require};
use crate::io::{json::MOST_BYTES, memory};
use std::{collections::BTreeMap, io::Read};

/// A tensor takes about 30 steps.
const MOST_STEPS: usize = 10_000_000;
/// An instruction has at least a byte, and takes one step and one more for each item that it copies.
const STEPS_PER_BYTE: usize = 16;
const STEPS_BETWEEN_MEMORY_CHECKS: usize = 1 << 12;
const LONGEST_LINE: usize = 256;

const MALFORMED: &str = "its pickle is malformed";

/// The instructions, by the names that Python's `pickletools` gives them.
mod op {
    pub const MARK: u8 = b'(';
    pub const EMPTY_TUPLE: u8 = b')';
    pub const STOP: u8 = b'.';
    pub const POP: u8 = b'0';
    pub const POP_MARK: u8 = b'1';
    pub const BINBYTES: u8 = b'B';
    pub const SHORT_BINBYTES: u8 = b'C';
    pub const BINFLOAT: u8 = b'G';
    pub const INT: u8 = b'I';
    pub const BININT: u8 = b'J';
    pub const BININT1: u8 = b'K';
    pub const BININT2: u8 = b'M';
    pub const NONE: u8 = b'N';
    pub const BINPERSID: u8 = b'Q';
    pub const REDUCE: u8 = b'R';
    pub const BINSTRING: u8 = b'T';
    pub const SHORT_BINSTRING: u8 = b'U';
    pub const BINUNICODE: u8 = b'X';
    pub const EMPTY_LIST: u8 = b']';
    pub const APPEND: u8 = b'a';
    pub const BUILD: u8 = b'b';
    pub const GLOBAL: u8 = b'c';
    pub const APPENDS: u8 = b'e';
    pub const BINGET: u8 = b'h';
    pub const LONG_BINGET: u8 = b'j';
    pub const BINPUT: u8 = b'q';
    pub const LONG_BINPUT: u8 = b'r';
    pub const SETITEM: u8 = b's';
    pub const TUPLE: u8 = b't';
    pub const SETITEMS: u8 = b'u';
    pub const EMPTY_DICT: u8 = b'}';
    pub const PROTO: u8 = 0x80;
    pub const TUPLE1: u8 = 0x85;
    pub const TUPLE3: u8 = 0x87;
    pub const NEWTRUE: u8 = 0x88;
    pub const NEWFALSE: u8 = 0x89;
    pub const LONG1: u8 = 0x8a;
    pub const SHORT_BINUNICODE: u8 = 0x8c;
    pub const EMPTY_SET: u8 = 0x8f;
    pub const FROZENSET: u8 = 0x91;
    pub const STACK_GLOBAL: u8 = 0x93;
    pub const MEMOIZE: u8 = 0x94;
    pub const FRAME: u8 = 0x95;
}

pub(super) struct Pickle {
    pub values: Vec<Value>,
    root: Id,
    /// The bytes that it took.
    pub len: usize,
}

impl Pickle {
    /// Reads one pickle, and no more, from a source that has `available` bytes.
    pub fn read(source: &mut dyn Read, available: usize) -> Result<Pickle, Cause> {
        let (mut input, mut machine) = (Input { source, available, position: 0 }, Machine::default());
        let mut checked = 0;
        loop {
            let [instruction] = input.array()?;
            if instruction == op::STOP {
                return Ok(Pickle { root: machine.pop()?, values: machine.values, len: input.position });
            }
            machine.step(instruction, &mut input)?;
            let most = MOST_STEPS.min(STEPS_PER_BYTE * input.position);
            require!(machine.steps <= most, "its pickle takes more than {most} steps, which is the limit for its size");
            if machine.steps >= checked + STEPS_BETWEEN_MEMORY_CHECKS {
                // The machine's lists may double before the next check.
                checked = machine.steps;
                memory::require_room_for_header(0, checked / 2 + STEPS_BETWEEN_MEMORY_CHECKS)?;
            }
        }
    }

    pub fn root(&self) -> &Value {
        &self.values[self.root]
    }
}

struct Input<'a> {
    source: &'a mut dyn Read,
    available: usize,
    position: usize,
}

impl Input<'_> {
    fn advance(&mut self, len: usize) -> Result<(), Cause> {
        let left = self.available - self.position;
        require!(len <= left, "its pickle is truncated: {len} more bytes are needed, and it has {left}");
        self.position += len;
        require!(self.position <= MOST_BYTES, "its pickle has more than {MOST_BYTES} bytes, which is the limit");
        Ok(())
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Cause> {
        self.advance(N)?;
        let mut bytes = [0; N];
        self.source.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// An unsigned number of `N` bytes.
    fn number<const N: usize>(&mut self) -> Result<usize, Cause> {
        Ok(self.array::<N>()?.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// Bytes that follow their count, which has `N` bytes.
    fn counted<const N: usize>(&mut self) -> Result<Vec<u8>, Cause> {
        let len = self.number::<N>()?;
        self.advance(len)?;
        let mut bytes = memory::zeroed(len)?;
        self.source.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn line(&mut self) -> Result<String, Cause> {
        let mut line = Vec::new();
        loop {
            match self.array()? {
                [b'\n'] => return text(line),
                [byte] => line.push(byte),
            }
            require!(line.len() <= LONGEST_LINE, "{MALFORMED}: a name has more than {LONGEST_LINE} bytes");
        }
    }
}

fn text(bytes: Vec<u8>) -> Result<String, Cause> {
    Ok(String::from_utf8(bytes).map_err(|_| "its pickle has a string that is not UTF-8")?)
}

/// Little-endian, in two's complement.
fn long(bytes: &[u8]) -> Value {
    let sign = bytes.last().map_or(0, |&last| i128::from(last.cast_signed() >> 7));
    let fold = || Value::Int(bytes.iter().rfold(sign, |number, &byte| number << 8 | i128::from(byte)));
    if bytes.len() <= size_of::<i128>() { fold() } else { Value::Nothing }
}

#[derive(Default)]
struct Machine {
    values: Vec<Value>,
    stack: Vec<Id>,
    /// How high the stack was at each mark.
    marks: Vec<usize>,
    memo: BTreeMap<usize, Id>,
    steps: usize,
}

impl Machine {
    fn step(&mut self, instruction: u8, input: &mut Input) -> Result<(), Cause> {
        self.steps += 1;
        match instruction {
            op::PROTO => {
                let [protocol] = input.array()?;
                require!(protocol <= 5, "its pickle has protocol {protocol}, and the newest that is read is 5");
            }
            op::FRAME => _ = input.array::<8>()?,
            op::MARK => self.marks.push(self.stack.len()),
            op::POP => _ = self.pop()?,
            op::POP_MARK => _ = self.pop_marked()?,
            op::BINPUT => self.remember(input.number::<1>()?)?,
            op::LONG_BINPUT => self.remember(input.number::<4>()?)?,
            op::MEMOIZE => self.remember(self.memo.len())?,
            op::BINGET => self.recall(input.number::<1>()?)?,
            op::LONG_BINGET => self.recall(input.number::<4>()?)?,
            op::APPEND | op::APPENDS | op::SETITEM | op::SETITEMS => self.extend(instruction)?,
            op::REDUCE => self.reduce()?,
            op::BUILD => {
                // A state dict has attributes, such as its layers' versions, which are not its contents.
                let (_attributes, target) = (self.pop()?, self.top()?);
                require!(matches!(self.values[target], Value::Dict(_)), "{MALFORMED}: only a dict takes attributes");
            }
            _ => {
                let value = self.value(instruction, input)?;
                self.push(value);
            }
        }
        Ok(())
    }

    /// What an instruction that makes a new value makes.
    fn value(&mut self, instruction: u8, input: &mut Input) -> Result<Value, Cause> {
        Ok(match instruction {
            op::NONE => Value::Nothing,
            op::NEWTRUE | op::NEWFALSE => Value::Bool(instruction == op::NEWTRUE),
            op::BININT1 => Value::Int(input.number::<1>()? as i128),
            op::BININT2 => Value::Int(input.number::<2>()? as i128),
            op::BININT => long(&input.array::<4>()?),
            op::LONG1 => long(&input.counted::<1>()?),
            op::INT => Value::Int(input.line()?.parse().map_err(|cause| format!("{MALFORMED}: {cause}"))?),
            op::BINFLOAT => Value::Float(f64::from_be_bytes(input.array()?)),
            op::SHORT_BINUNICODE | op::SHORT_BINSTRING => Value::Text(text(input.counted::<1>()?)?),
            op::BINUNICODE | op::BINSTRING => Value::Text(text(input.counted::<4>()?)?),
            op::EMPTY_LIST => Value::List(Vec::new()),
            op::EMPTY_DICT => Value::Dict(Vec::new()),
            op::EMPTY_TUPLE => Value::Tuple(Vec::new()),
            op::TUPLE1..=op::TUPLE3 => Value::Tuple(self.pop_last(usize::from(instruction - op::TUPLE1) + 1)?),
            op::TUPLE => Value::Tuple(self.pop_marked()?),
            op::GLOBAL => Value::Global(Global::named(&input.line()?, &input.line()?)?),
            op::STACK_GLOBAL => {
                let (name, module) = (self.pop()?, self.pop()?);
                let names = self.values[module].text().zip(self.values[name].text());
                let (module, name) = names.ok_or_else(|| format!("{MALFORMED}: a name is not a string"))?;
                Value::Global(Global::named(module, name)?)
            }
            op::BINPERSID => {
                let id = self.pop()?;
                self.steps += 4;
                calls::storage(&self.values, id)
                    .ok_or_else(|| format!("{MALFORMED}: a storage cannot be understood"))?
            }
            op::BINBYTES | op::SHORT_BINBYTES => return Err(calls::refusal("bytes")),
            op::EMPTY_SET | op::FROZENSET => return Err(calls::refusal("a set")),
            other => refuse!("its pickle has the instruction {other:#04x}, which no state dict needs"),
        })
    }

    fn reduce(&mut self) -> Result<(), Cause> {
        let (arguments, callee) = (self.pop()?, self.pop()?);
        let (Value::Global(callee), Value::Tuple(arguments)) = (&self.values[callee], &self.values[arguments]) else {
            refuse!("{MALFORMED}: it calls what is not a function");
        };
        let Some(value) = callee.result(&self.values, arguments) else {
            refuse!("{MALFORMED}: the arguments for {} cannot be understood", callee.described());
        };
        self.steps += match &value {
            Value::Tuple(items) | Value::Dict(items) => items.len(),
            Value::Tensor(view) => 2 * view.shape.len(),
            _ => 0,
        };
        self.push(value);
        Ok(())
    }

    fn extend(&mut self, instruction: u8) -> Result<(), Cause> {
        let new = match instruction {
            op::APPEND => self.pop_last(1),
            op::SETITEM => self.pop_last(2),
            _ => self.pop_marked(),
        }?;
        let target = self.top()?;
        match (&mut self.values[target], instruction) {
            (Value::List(items), op::APPEND | op::APPENDS) => items.extend(new),
            (Value::Dict(items), op::SETITEM | op::SETITEMS) if new.len().is_multiple_of(2) => items.extend(new),
            _ => refuse!("{MALFORMED}: it adds items to what cannot take them"),
        }
        Ok(())
    }

    fn remember(&mut self, slot: usize) -> Result<(), Cause> {
        self.memo.insert(slot, self.top()?);
        Ok(())
    }

    fn recall(&mut self, slot: usize) -> Result<(), Cause> {
        self.stack.push(*self.memo.get(&slot).ok_or_else(|| format!("{MALFORMED}: its memo has no entry {slot}"))?);
        Ok(())
    }

    fn push(&mut self, value: Value) {
        self.stack.push(self.values.len());
        self.values.push(value);
    }

    /// Where the last `count` items start. They may not reach below a mark.
    fn start_of_last(&self, count: usize) -> Result<usize, Cause> {
        let start = self.stack.len().checked_sub(count).filter(|start| self.marks.last().is_none_or(|it| it <= start));
        Ok(start.ok_or_else(|| format!("{MALFORMED}: its stack runs out"))?)
    }

    fn top(&self) -> Result<Id, Cause> {
        Ok(self.stack[self.start_of_last(1)?])
    }

    fn pop(&mut self) -> Result<Id, Cause> {
        Ok(self.stack.remove(self.start_of_last(1)?))
    }

    fn pop_last(&mut self, count: usize) -> Result<Vec<Id>, Cause> {
        Ok(self.stack.drain(self.start_of_last(count)?..).collect())
    }

    fn pop_marked(&mut self) -> Result<Vec<Id>, Cause> {
        let mark = self.marks.pop().ok_or_else(|| format!("{MALFORMED}: a mark is missing"))?;
        Ok(self.stack.drain(mark..).collect())
    }
}
