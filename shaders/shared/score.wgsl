// A `Score` is one i32, or with F16 two independent 16-bit integers in a u32.
//
// Each half holds its value plus 0x4000. One integer addition then adds to both halves, and their
// bits are those of positive, normal f16 numbers in the same order, so that one f16 `max` compares
// both. Packed integer instructions are several times slower. No float is ever rounded.

#if F16
alias Score = u32;
const HALVES = 2u;
const ZERO = 0x40004000u;
// Cancels any value. Values must stay under -FLOOR, where the bits are those of f16's infinity.
const FLOOR = -0x3c00;

// What adds `halves` to a score.
fn step_of(halves: vec2<i32>) -> Score { return u32(halves.x + halves.y * 0x10000); }
fn halves_of(score: Score) -> vec2<i32> { return vec2<i32>(vec2(score & 0xffffu, score >> 16u)) - 0x4000; }
fn higher(a: Score, b: Score) -> Score { return bitcast<u32>(max(bitcast<vec2<f16>>(a), bitcast<vec2<f16>>(b))); }
fn lower(a: Score, b: Score) -> Score { return bitcast<u32>(min(bitcast<vec2<f16>>(a), bitcast<vec2<f16>>(b))); }
// From 0 or 1 for each half, a mask for `keep`.
fn mask_of(halves: vec2<i32>) -> Score { return step_of(halves) * 0xffffu; }
#else
alias Score = i32;
const HALVES = 1u;
const ZERO = 0i;
const FLOOR = -0x20000000;

fn step_of(halves: vec2<i32>) -> Score { return halves.x; }
fn halves_of(score: Score) -> vec2<i32> { return vec2(score); }
fn higher(a: Score, b: Score) -> Score { return max(a, b); }
fn lower(a: Score, b: Score) -> Score { return min(a, b); }
fn mask_of(halves: vec2<i32>) -> Score { return -halves.x; }
#end

fn splat(value: i32) -> Score { return step_of(vec2(value)); }
fn keep(score: Score, mask: Score) -> Score { return (score & mask) | (ZERO & ~mask); }
fn to_bits(score: Score) -> u32 { return bitcast<u32>(score); }
fn from_bits(bits: u32) -> Score { return bitcast<Score>(bits); }
