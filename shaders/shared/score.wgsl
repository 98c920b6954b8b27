// A `Score` is one i32, or with F16 two independent integers in a vec2<f16>. Those are exact up
// to 2048, and nothing here makes a fraction, a denormal, an infinity or a NaN.

#if F16
alias Score = vec2<f16>;
const HALVES = 2u;
// Cancels any score: sums stop growing at 32768, where f16 steps by 32.
const FLOOR = -49152;

fn score_of(halves: vec2<i32>) -> Score { return Score(vec2<f32>(halves)); }
fn halves_of(score: Score) -> vec2<i32> { return vec2<i32>(score); }
#else
alias Score = i32;
const HALVES = 1u;
const FLOOR = -0x20000000;

fn score_of(halves: vec2<i32>) -> Score { return halves.x; }
fn halves_of(score: Score) -> vec2<i32> { return vec2(score); }
#end

fn splat(value: i32) -> Score { return score_of(vec2(value)); }
fn to_bits(score: Score) -> u32 { return bitcast<u32>(score); }
fn from_bits(bits: u32) -> Score { return bitcast<Score>(bits); }
// `select`, which compilers would otherwise do for each half.
fn choose(no: Score, yes: Score, which: bool) -> Score { return from_bits(select(to_bits(no), to_bits(yes), which)); }
