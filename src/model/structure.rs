//! What the text alone says about symmetry.
//!
//! A `proc` is not a number, so only the functions `id`, `proc`, `next`, `prev` and `dist` can tell processes apart.
//! Tables can too, where their entries differ. A permutation that respects every live use of these maps states, steps
//! and errors onto themselves.

use std::collections::{BTreeMap, BTreeSet};

use super::expansions::Likeness;
use super::{Compare, Expr, ExprKind, Identity, Model, Sorts};
use crate::diagnostic::Span;
use crate::group::{Group, Permutation};
use crate::limits::Limits;
use crate::number::Rational;

pub struct Structure {
    sorts: Sorts,
    /// The live calls that can tell processes apart, in text order.
    pub suspects: Vec<(Span, Identity)>,
    /// The live reads of tables that can.
    pub tables: Vec<Span>,
    /// One for each sort.
    distinctions: Vec<Distinctions>,
}

/// How the text tells the elements of one sort apart.
#[derive(Default)]
struct Distinctions {
    processes: usize,
    /// Whether a process's number is used in some way other than those below.
    numbered: bool,
    ring: bool,
    /// Processes singled out by `proc(n)` or `id(p) == n`.
    named: BTreeSet<usize>,
    /// For comparisons such as `id(p) <= n`, how many processes lie below the line.
    cuts: BTreeSet<usize>,
    /// Of each table that tells any apart.
    tables: BTreeSet<Likeness>,
}

impl Structure {
    pub fn of(model: &Model) -> Structure {
        Structure::with_claims(model, &[])
    }

    /// Of the model's behaviour together with some more expressions.
    pub fn with_claims(model: &Model, claims: &[&Expr]) -> Structure {
        let sorts = model.sorts.clone();
        let distinctions = sorts.all().map(|sort| Distinctions { processes: sorts.size(sort), ..Default::default() });
        let mut structure =
            Structure { suspects: Vec::new(), tables: Vec::new(), distinctions: distinctions.collect(), sorts };
        let (mut pending, mut called) = (claims.to_vec(), BTreeSet::new());
        model.each_behaviour_expr(&mut |expr| pending.push(expr));
        while let Some(expr) = pending.pop() {
            if let ExprKind::Call(def, _) = expr.kind {
                let (table, is_new) = (model.expansions.tables.get(&def), called.insert(def));
                structure.tables.extend(table.filter(|table| !table.distinctions.is_empty()).map(|_| expr.span));
                match table {
                    _ if !is_new => {}
                    Some(table) => table.distinctions.iter().for_each(|(sort, likeness)| {
                        structure.distinctions[*sort].tables.insert(likeness.clone());
                    }),
                    None => pending.push(&model.defs[def].body),
                }
            }
            structure.note(expr).each_child(&mut |child| pending.push(child));
        }
        structure.suspects.sort_by_key(|suspect| suspect.0);
        structure.suspects.dedup();
        structure.tables.sort();
        structure.tables.dedup();
        structure
    }

    /// Records what `expr` itself does, and gives the expression whose children are still to be looked at.
    fn note<'a>(&mut self, expr: &'a Expr) -> &'a Expr {
        match &expr.kind {
            ExprKind::Compare(operator, a, b) => {
                for (call, other, call_is_left) in [(a, b, true), (b, a, false)] {
                    if let (ExprKind::Identity(Identity::Id, of), ExprKind::Number(number)) = (&call.kind, &other.kind)
                    {
                        let sort = &mut self.distinctions[Identity::sort(of, call.ty)];
                        if sort.note_comparison(*operator, number, call_is_left) {
                            self.suspects.push((expr.span, Identity::Id));
                        }
                        return call;
                    }
                }
            }
            ExprKind::Identity(function, arguments) => {
                self.suspects.push((expr.span, *function));
                let sort = &mut self.distinctions[Identity::sort(arguments, expr.ty)];
                match (function, &arguments[0].kind) {
                    (Identity::Proc, ExprKind::Number(number)) => sort.named.extend(sort.numbered_process(number)),
                    (Identity::Proc | Identity::Id, _) => sort.numbered = true,
                    (Identity::Next | Identity::Prev | Identity::Dist, _) => sort.ring = true,
                }
            }
            _ => {}
        }
        expr
    }

    /// The renamings that the text cannot tell from the identity.
    pub fn group(&self) -> Group {
        let factors: Vec<Group> = self.distinctions.iter().map(Distinctions::group).collect();
        self.sorts.product(&factors, &Limits::default()).expect("no limit is set")
    }
}

impl Distinctions {
    fn numbered_process(&self, number: &Rational) -> Option<usize> {
        number.to_i64().filter(|number| (1..=self.processes as i64).contains(number)).map(|number| number as usize - 1)
    }

    /// Whether the comparison tells any two apart.
    fn note_comparison(&mut self, operator: Compare, number: &Rational, call_is_left: bool) -> bool {
        let splits = if matches!(operator, Compare::Equal | Compare::NotEqual) {
            self.numbered_process(number).map(|process| self.named.insert(process))
        } else {
            let holds = |process: usize| {
                let order = Rational::from(process as i64 + 1).cmp(number);
                operator.accepts(if call_is_left { order } else { order.reverse() })
            };
            (1..self.processes).find(|&process| holds(process) != holds(0)).map(|cut| self.cuts.insert(cut))
        };
        splits.is_some()
    }

    /// A product of symmetric groups, or else some rotations.
    fn group(&self) -> Group {
        let size = self.processes;
        if self.numbered {
            return Group::trivial(size);
        }
        let mut blocks: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for process in (0..size).filter(|process| !self.named.contains(process)) {
            let classes: Vec<usize> = self.tables.iter().map(|table| table.classes[process]).collect();
            blocks.entry((self.cuts.range(..=process).next_back(), classes)).or_default().push(process);
        }
        let swaps = Group::product_of_symmetric(size, &Vec::from_iter(blocks.into_values()));
        if !self.ring && !swaps.generators().is_empty() {
            return swaps;
        }
        let is_kept = |&shift: &usize| self.tables.iter().all(|table| shift.is_multiple_of(table.period));
        match (1..size).find(is_kept).filter(|_| self.named.is_empty() && self.cuts.is_empty()) {
            None => Group::trivial(size),
            Some(1) => Group::cyclic(size),
            Some(shift) => {
                let rotation = Permutation::from_fn(size, |process| (process + shift) % size);
                Group::generated(size, vec![rotation], &Limits::default()).expect("no limit is set")
            }
        }
    }
}
