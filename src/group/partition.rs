//! Partitions of the points: orbits, and blocks that a group moves as wholes.

use super::Permutation;

struct UnionFind(Vec<usize>);

impl UnionFind {
    fn new(size: usize) -> UnionFind {
        UnionFind((0..size).collect())
    }

    fn root(&mut self, mut point: usize) -> usize {
        while self.0[point] != point {
            self.0[point] = self.0[self.0[point]];
            point = self.0[point];
        }
        point
    }

    /// The least point of a class stays its root.
    fn join(&mut self, a: usize, b: usize) -> bool {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b);
        a != b
    }

    fn into_partition(mut self) -> Partition {
        let mut partition = Partition { blocks: Vec::new(), block_of: Vec::new() };
        for point in 0..self.0.len() {
            let root = self.root(point);
            let block = if root == point { partition.blocks.len() } else { partition.block_of[root] };
            partition.blocks.resize_with(partition.blocks.len().max(block + 1), Vec::new);
            partition.blocks[block].push(point);
            partition.block_of.push(block);
        }
        partition
    }
}

/// Every point is in one block. The blocks are sorted, and so is each.
#[derive(Clone, Debug)]
pub struct Partition {
    pub blocks: Vec<Vec<usize>>,
    block_of: Vec<usize>,
}

impl Partition {
    pub fn orbits(degree: usize, generators: &[Permutation]) -> Partition {
        let mut classes = UnionFind::new(degree);
        for generator in generators {
            for point in (0..degree).filter(|&point| generator.apply(point) != point) {
                classes.join(point, generator.apply(point));
            }
        }
        classes.into_partition()
    }

    /// The finest partition that joins each pair and whose blocks the generators send to blocks.
    pub fn invariant(degree: usize, mut pairs: Vec<(usize, usize)>, generators: &[Permutation]) -> Partition {
        let mut classes = UnionFind::new(degree);
        while let Some((a, b)) = pairs.pop() {
            if classes.join(a, b) {
                pairs.extend(generators.iter().map(|g| (g.apply(a), g.apply(b))).filter(|&images| images != (a, b)));
            }
        }
        classes.into_partition()
    }

    pub fn block_of(&self, point: usize) -> usize {
        self.block_of[point]
    }

    /// How `element` permutes the blocks, if it keeps each together.
    pub fn induced(&self, element: &Permutation) -> Option<Permutation> {
        let target = |point: usize| self.block_of[element.apply(point)];
        let together = |block: &Vec<usize>| {
            self.blocks[target(block[0])].len() == block.len() && block.iter().all(|&p| target(p) == target(block[0]))
        };
        self.blocks.iter().all(together).then(|| Permutation::from_fn(self.blocks.len(), |b| target(self.blocks[b][0])))
    }

    /// Moves whole blocks as `of_blocks` says, keeping the order within each.
    pub fn lift(&self, of_blocks: &Permutation) -> Permutation {
        let mut images = vec![0; self.block_of.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            for (&from, &to) in block.iter().zip(&self.blocks[of_blocks.apply(index)]) {
                images[from] = to as u32;
            }
        }
        Permutation::from_images(images)
    }
}

/// Pairs that join the points of a block.
pub fn links(block: &[usize]) -> impl Iterator<Item = (usize, usize)> {
    block.windows(2).map(|pair| (pair[0], pair[1]))
}
