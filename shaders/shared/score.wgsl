// A `Score` is one i32, or with F16 two independent 16-bit integers in a u32.
//
// Each half holds the bits of 1.0 as an f16, less its value. One integer addition then adds to both
// halves, and their bits are those of positive, normal f16 numbers in the opposite order, so that
// one f16 `min` compares both. Packed integer instructions are several times slower.

#if F16
alias Score = u32;
const HALVES = 2u;
const ZERO = 0x3c003c00u;
// Cancels any value. Values must stay under 0x3800, past which the bits are those of subnormals.
const FLOOR = -0x3c00;

fn floats(score: Score) -> vec2<f16> { return bitcast<vec2<f16>>(score); }
// What adds `halves` to a score.
fn step_of(halves: vec2<i32>) -> Score { return u32(-halves.x - halves.y * 0x10000); }
fn halves_of(score: Score) -> vec2<i32> { return 0x3c00 - vec2<i32>(vec2(score & 0xffffu, score >> 16u)); }
fn higher(a: Score, b: Score) -> Score { return bitcast<u32>(min(floats(a), floats(b))); }
fn lower(a: Score, b: Score) -> Score { return bitcast<u32>(max(floats(a), floats(b))); }
// From 0 or 1 for each half, a mask for `keep`.
fn mask_of(halves: vec2<i32>) -> Score { return u32(halves.x + halves.y * 0x10000) * 0xffffu; }

// Values up to 1,024 are the floats from 1 down to 0.5, which lie 1/2048 apart. So a float
// addition takes from them exactly, and its clamp at 1, which GPUs do for free, is the floor at 0.
// From a higher value it takes too much.
fn toll_of(cost: i32) -> Score { return bitcast<u32>(vec2(f16(f32(cost) / 2048.0))); }
fn pay(score: Score, toll: Score) -> Score { return bitcast<u32>(saturate(floats(score) + floats(toll))); }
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

// `pay` takes a cost from a score, down to 0 at most.
fn toll_of(cost: i32) -> Score { return -cost; }
fn pay(score: Score, toll: Score) -> Score { return max(score + toll, 0); }
#end

fn splat(value: i32) -> Score { return step_of(vec2(value)); }
fn keep(score: Score, mask: Score) -> Score { return (score & mask) | (ZERO & ~mask); }
fn to_bits(score: Score) -> u32 { return bitcast<u32>(score); }
fn from_bits(bits: u32) -> Score { return bitcast<Score>(bits); }
