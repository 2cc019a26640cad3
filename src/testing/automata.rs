//! Random automata over two letters, and the models that stand for them.

use std::collections::BTreeSet;

use fastrand::Rng;
use num_rational::BigRational;

/// A nondeterministic automaton that starts in state 0.
#[derive(Clone)]
pub struct Nfa {
    /// For each state and letter, the next states.
    pub next: Vec<[BTreeSet<usize>; 2]>,
    pub accepting: Vec<bool>,
}

impl Nfa {
    /// Tabakov and Vardi's model: this many arcs for each letter, placed at random; half the states accept.
    pub fn random(rng: &mut Rng, states: usize, arcs: usize) -> Nfa {
        let mut next = vec![[BTreeSet::new(), BTreeSet::new()]; states];
        for letter in 0..2 {
            next[0][letter].insert(rng.usize(..states));
            while next.iter().map(|targets| targets[letter].len()).sum::<usize>() < arcs {
                next[rng.usize(..states)][letter].insert(rng.usize(..states));
            }
        }
        Nfa { next, accepting: (0..states).map(|_| rng.bool()).collect() }
    }

    /// The same automaton with all states but the first renumbered.
    pub fn shuffled(&self, rng: &mut Rng) -> Nfa {
        let mut numbers: Vec<usize> = (0..self.next.len()).collect();
        rng.shuffle(&mut numbers[1..]);
        let mut copy = self.clone();
        for (state, &number) in numbers.iter().enumerate() {
            copy.next[number] = self.next[state].clone().map(|targets| targets.iter().map(|&to| numbers[to]).collect());
            copy.accepting[number] = self.accepting[state];
        }
        copy
    }

    /// The length of a shortest word that has no run.
    pub fn shortest_blocked_word(&self) -> Option<usize> {
        let mut layer = vec![BTreeSet::from([0])];
        let mut seen: BTreeSet<_> = layer.iter().cloned().collect();
        for length in 1.. {
            let after = |set: &BTreeSet<usize>, letter: usize| {
                set.iter().flat_map(|&s| &self.next[s][letter]).copied().collect()
            };
            layer = layer
                .iter()
                .flat_map(|set| [after(set, 0), after(set, 1)])
                .filter(|set: &BTreeSet<_>| seen.insert(set.clone()))
                .collect();
            if layer.is_empty() || layer.iter().any(BTreeSet::is_empty) {
                return (!layer.is_empty()).then_some(length);
            }
        }
        unreachable!("there are finitely many sets")
    }

    /// A rule for each state and letter, which `bit` reads. It picks one of the blocks given for the targets.
    fn rules(&self, bit: &str, blocks: impl Fn(usize, Vec<String>) -> Vec<String>) -> String {
        let rule = |state: usize, letter: usize| {
            let blocks = blocks(state, self.next[state][letter].iter().map(|next| format!("q' = {next};")).collect());
            let branches: Vec<_> = blocks.iter().map(|block| format!("1 / {}: {{ {block} }}", blocks.len())).collect();
            format!("  when q == {state} && {bit} == {} -> {}\n", letter == 1, branches.join(" | "))
        };
        (0..self.next.len()).flat_map(|state| [rule(state, 0), rule(state, 1)]).collect()
    }

    /// A model that may always give up, and that may say `yes` instead where the word so far is accepted.
    pub fn as_model(&self) -> String {
        let rules = self.rules("bit", |state, mut blocks| {
            blocks.push("emit stop; q' = -1;".to_owned());
            blocks.extend(self.accepting[state].then(|| "emit yes; q' = -1;".to_owned()));
            blocks
        });
        let last = self.next.len() - 1;
        format!(
            "model nfa; processes 1; input bit; output yes, stop;\nprocess main {{ var q: -1..{last} = 0;\n{rules}}}"
        )
    }

    /// The frame of both reductions: `i[1]` starts the automaton and `i[2]` its rival, with `q` at -1 before that,
    /// -2 in the rival, -3 where everything is emitted for ever and -4 where nothing is.
    fn reduction(&self, rules: &str) -> String {
        format!(
            "model reduction; processes 2; input i[proc]; output o[proc];
            def one = i[proc(1)]; def two = i[proc(2)];
            process main {{ var q: -4..{} = -1;
              when q == -4 -> {{}}
              when q == -1 && one != two -> {{ q' = if one {{ 0 }} else {{ -2 }}; }}
              when q == -1 || q == -3 -> {{ FAIL }}
              {rules} }}",
            self.next.len() - 1
        )
        .replace("FAIL", "q' = -3; for p in proc { emit o[p]; }")
    }

    /// As a probabilistic automaton, which takes each arc alike and stays where there is none: the greatest chance
    /// that it accepts a word of at most `length` letters.
    pub fn best_acceptance(&self, length: usize) -> BigRational {
        let truth = |&accepts: &bool| BigRational::from_integer(u8::from(accepts).into());
        // For each word, the chance from each state.
        let mut words: Vec<Vec<BigRational>> = vec![self.accepting.iter().map(truth).collect()];
        for shorter in 0..(1 << length) - 1 {
            for letter in 0..2 {
                let chance = |state: usize| match &self.next[state][letter] {
                    next if next.is_empty() => words[shorter][state].clone(),
                    next => {
                        next.iter().map(|&to| &words[shorter][to]).sum::<BigRational>()
                            / num_bigint::BigInt::from(next.len())
                    }
                };
                words.push((0..self.next.len()).map(chance).collect());
            }
        }
        words.into_iter().map(|chances| chances[0].clone()).max().unwrap()
    }

    /// Almagor's Theorem 8: the gap is the greatest chance of acceptance.
    pub fn emptiness_reduction(&self) -> String {
        let accepting = (0..self.next.len()).filter(|&state| self.accepting[state]);
        let accepts: String = accepting.map(|state| format!("q == {state} || ")).collect();
        let runs = self.rules("two", |_, blocks| if blocks.is_empty() { vec![String::new()] } else { blocks });
        self.reduction(&format!(
            "when q == -2 -> {{ if two {{ FAIL }} }}
            when one -> {{ if {accepts}false {{ q' = -4; }} else {{ FAIL }} }}\n{runs}"
        ))
    }

    /// Almagor's Lemma 15: qualitatively symmetric exactly if every word has a run.
    pub fn universality_reduction(&self) -> String {
        let runs = self.rules("one", |_, blocks| [blocks, vec!["FAIL".to_owned()]].concat());
        self.reduction(&format!("when one != two -> {{ FAIL }} when q == -2 -> 1/2: {{}} | 1/2: {{ FAIL }}\n{runs}"))
    }
}
