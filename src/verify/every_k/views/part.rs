//! Some processes of a state, in a form from which any can be dropped and to which any can be added.

use smallvec::SmallVec;

use crate::ir::Rows;
use crate::lower::{Field, Program};
use crate::model::{NONE, SortId};

/// Each number names a row of a [`Tables`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Part {
    /// The shared variables. Of a pointer it says only whether it is `none`.
    pub shared: u32,
    size: u32,
    /// A square. On the diagonal is each process's local state, which includes the shared pointers that hold it.
    /// Elsewhere is the link from one to another: their cells with two `proc` axes, and the pointers between them.
    entries: SmallVec<[u32; 16]>,
}

impl Part {
    pub fn new(shared: u32, size: usize, mut entry: impl FnMut(usize, usize) -> u32) -> Part {
        let mut entries = SmallVec::with_capacity(size * size);
        for from in 0..size {
            entries.extend((0..size).map(|to| entry(from, to)));
        }
        Part { shared, size: size as u32, entries }
    }

    pub fn size(&self) -> usize {
        self.size as usize
    }

    pub fn link(&self, from: usize, to: usize) -> u32 {
        self.entries[from * self.size() + to]
    }

    pub fn local(&self, process: usize) -> u32 {
        self.link(process, process)
    }

    /// These processes alone, in this order.
    pub fn select(&self, processes: &[usize]) -> Part {
        Part::new(self.shared, processes.len(), |from, to| self.link(processes[from], processes[to]))
    }

    /// With one more process at the position `at`. `links` has its link from and to each of the others.
    pub fn with_process(&self, at: usize, local: u32, links: &[[u32; 2]]) -> Part {
        let old = |process: usize| (process != at).then(|| if process < at { process } else { process - 1 });
        Part::new(self.shared, self.size() + 1, |from, to| match (old(from), old(to)) {
            (Some(from), Some(to)) => self.link(from, to),
            (Some(other), None) => links[other][0],
            (None, Some(other)) => links[other][1],
            (None, None) => local,
        })
    }
}

/// Every choice of `length` different numbers below `size`: in increasing order, or else in every order.
pub fn selections(size: usize, length: usize, increasing: bool) -> Vec<Vec<usize>> {
    (0..length).fold(vec![Vec::new()], |prefixes, _| {
        let longer = |prefix: Vec<usize>| {
            let least = prefix.last().filter(|_| increasing).map_or(0, |last| last + 1);
            let unused = (least..size).filter(|next| !prefix.contains(next));
            unused.map(|next| [&prefix[..], &[next]].concat()).collect::<Vec<_>>()
        };
        prefixes.into_iter().flat_map(longer).collect()
    })
}

#[derive(Clone, Default)]
struct Cells {
    values: Vec<Field>,
    pointers: Vec<Field>,
}

/// Where a program keeps the cells of its first `size` processes. Any pointer beyond those is to the outsider.
pub struct Codec {
    size: usize,
    words: usize,
    shared: Cells,
    /// A square, as in a [`Part`]. Only its diagonal has pointers.
    cells: Vec<Cells>,
}

/// The rows that parts are made of. They mean the same for every number of processes.
pub struct Tables {
    shared: Rows,
    locals: Rows,
    links: Rows,
    row: Vec<u64>,
}

/// What a local state says of a pointer of its own.
const TO_NOBODY: u64 = 0;
const TO_ITSELF: u64 = 1;
const TO_ANOTHER: u64 = 2;

/// The one process that a pointer holds, the outsider if there is none, and `None` if there are two.
fn target(size: usize, holds: impl Fn(usize) -> bool) -> Option<i64> {
    let mut targets = (0..size).filter(|&process| holds(process));
    let first = targets.next().unwrap_or(size);
    targets.next().is_none().then_some(first as i64)
}

impl Codec {
    /// No variable has more than two axes over `sort`, and no pointer more than one. `size` is 2 or more.
    pub fn new(program: &Program, sort: SortId, size: usize) -> Codec {
        let cells = vec![Cells::default(); size * size];
        let mut codec = Codec { size, words: program.layout.words, shared: Cells::default(), cells };
        for (slot, &field) in program.layout.slots.all().zip(&program.layout.fields) {
            let (variable, position) = program.layout.slots.locate(slot);
            let variable = &program.model.variables[variable];
            let on_processes = variable.axes.iter().zip(position).filter(|(axis, _)| axis.ty().sort() == Some(sort));
            let holders: Vec<usize> = on_processes.map(|(_, process)| process).collect();
            let cells = match holders.first().zip(holders.last()) {
                None => &mut codec.shared,
                Some((&from, &to)) if from < size && to < size => &mut codec.cells[from * size + to],
                Some(_) => continue,
            };
            let is_pointer = variable.domain.ty().sort() == Some(sort);
            if is_pointer { &mut cells.pointers } else { &mut cells.values }.push(field);
        }
        codec
    }

    /// A last word of 0 keeps every row from being empty.
    pub fn tables(&self) -> Tables {
        let (shared, own, link) = (&self.shared, &self.cells[0], &self.cells[1]);
        Tables {
            shared: Rows::new(shared.values.len() + shared.pointers.len() + 1),
            locals: Rows::new(own.values.len() + own.pointers.len() + shared.pointers.len() + 1),
            links: Rows::new(link.values.len() + own.pointers.len() + 1),
            row: Vec::new(),
        }
    }

    pub fn encode(&self, state: &[u64], tables: &mut Tables) -> Part {
        let Tables { shared, locals, links, row } = tables;
        let value = |field: &Field| field.get(state) as u64;
        row.clear();
        row.extend(self.shared.values.iter().map(value));
        row.extend(self.shared.pointers.iter().map(|pointer| u64::from(pointer.get(state) != NONE)));
        row.push(0);
        Part::new(shared.intern(row), self.size, |from, to| {
            let holds = |pointer: &Field| u64::from(pointer.get(state) == to as i64);
            let pointers = self.cells[from * self.size + from].pointers.iter();
            row.clear();
            row.extend(self.cells[from * self.size + to].values.iter().map(value));
            if from != to {
                row.extend(pointers.map(holds).chain([0]));
                return links.intern(row);
            }
            row.extend(pointers.map(|pointer| match pointer.get(state) {
                NONE => TO_NOBODY,
                target if target == from as i64 => TO_ITSELF,
                _ => TO_ANOTHER,
            }));
            row.extend(self.shared.pointers.iter().map(holds).chain([0]));
            locals.intern(row)
        })
    }

    /// `None` if one pointer would hold two processes.
    pub fn decode(&self, part: &Part, tables: &Tables) -> Option<Vec<u64>> {
        let (size, mut state) = (self.size, vec![0; self.words]);
        let entry = |from, to| if from == to { &tables.locals } else { &tables.links }.get(part.link(from, to));
        let (shared, own, link) = (tables.shared.get(part.shared), &self.cells[0], &self.cells[1]);
        let squares = self.cells.iter().enumerate().map(|(at, cells)| (cells, entry(at / size, at % size)));
        for (cells, row) in squares.chain([(&self.shared, shared)]) {
            cells.values.iter().zip(row).for_each(|(field, &value)| field.set(&mut state, value as i64));
        }
        for (number, pointer) in self.shared.pointers.iter().enumerate() {
            let holds = |process| entry(process, process)[own.values.len() + own.pointers.len() + number] != 0;
            let is_none = shared[self.shared.values.len() + number] == 0;
            pointer.set(&mut state, if is_none { NONE } else { target(size, holds)? });
        }
        for from in 0..size {
            for (number, pointer) in self.cells[from * size + from].pointers.iter().enumerate() {
                let value = match entry(from, from)[own.values.len() + number] {
                    TO_NOBODY => NONE,
                    TO_ITSELF => from as i64,
                    _ => target(size, |to| to != from && entry(from, to)[link.values.len() + number] != 0)?,
                };
                pointer.set(&mut state, value);
            }
        }
        Some(state)
    }
}
