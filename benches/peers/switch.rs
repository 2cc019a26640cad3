//! A plain simulator of `examples/traffic/output_queues.ptx`, as one would write it for that switch alone.
//!
//! `simulate.py` builds it with `rustc`. It takes the number of steps, and prints the share of the packets that is carried.

const N: usize = 16;
const DEPTH: u8 = 8;
const LOAD: f64 = 0.9;

/// Marsaglia's xorshift.
struct Random(u64);

impl Random {
    fn fraction(&mut self) -> f64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    fn port(&mut self) -> usize {
        (self.fraction() * N as f64) as usize
    }
}

fn first_from(start: usize, wanted: impl Fn(usize) -> bool) -> Option<usize> {
    (0..N).map(|offset| (start + offset) % N).find(|&port| wanted(port))
}

fn main() {
    let steps: u64 = std::env::args().nth(1).and_then(|steps| steps.parse().ok()).expect("a number of steps");
    let (mut random, mut queued) = (Random(0x2545_f491_4f6c_dd1d), [[0u8; N]; N]);
    let mut grant_from: [usize; N] = std::array::from_fn(|_| random.port());
    let mut accept_from: [usize; N] = std::array::from_fn(|_| random.port());
    let (mut arrived, mut sent) = (0u64, 0u64);
    for _ in 0..steps {
        let offers: [_; N] = std::array::from_fn(|output| first_from(grant_from[output], |it| queued[it][output] > 0));
        for input in 0..N {
            if let Some(output) = first_from(accept_from[input], |output| offers[output] == Some(input)) {
                queued[input][output] -= 1;
                (grant_from[output], accept_from[input]) = ((input + 1) % N, (output + 1) % N);
                sent += 1;
            }
            if random.fraction() < LOAD {
                let queue = &mut queued[input][random.port()];
                *queue = DEPTH.min(*queue + 1);
                arrived += 1;
            }
        }
    }
    println!("{}", sent as f64 / arrived as f64);
}
