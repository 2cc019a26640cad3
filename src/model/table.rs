//! A list whose copies share what they do not change.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

const PAGE: usize = 64;

/// Each question works on a copy of the model, which must not cost as much as all the other questions' text.
#[derive(Clone, Debug)]
pub struct Table<T> {
    /// All but the last are full.
    pages: Vec<Arc<Vec<T>>>,
}

impl<T> Default for Table<T> {
    fn default() -> Table<T> {
        Table { pages: Vec::new() }
    }
}

impl<T: Clone> Table<T> {
    pub fn len(&self) -> usize {
        self.pages.last().map_or(0, |last| (self.pages.len() - 1) * PAGE + last.len())
    }

    pub fn get(&self, position: usize) -> Option<&T> {
        self.pages.get(position / PAGE)?.get(position % PAGE)
    }

    pub fn push(&mut self, item: T) {
        match self.pages.last_mut().filter(|last| last.len() < PAGE) {
            Some(last) => Arc::make_mut(last).push(item),
            None => self.pages.push(Arc::new(vec![item])),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.pages.iter().flat_map(|page| page.iter())
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.pages.iter_mut().flat_map(|page| Arc::make_mut(page).iter_mut())
    }
}

impl<'t, T: Clone> IntoIterator for &'t Table<T> {
    type Item = &'t T;
    type IntoIter = Box<dyn Iterator<Item = &'t T> + 't>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.iter())
    }
}

impl<T> Index<usize> for Table<T> {
    type Output = T;

    #[inline]
    fn index(&self, position: usize) -> &T {
        &self.pages[position / PAGE][position % PAGE]
    }
}

impl<T: Clone> IndexMut<usize> for Table<T> {
    fn index_mut(&mut self, position: usize) -> &mut T {
        &mut Arc::make_mut(&mut self.pages[position / PAGE])[position % PAGE]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_changes_alone_and_shares_the_rest() {
        let mut table = Table::default();
        (0..3 * PAGE).for_each(|item| table.push(item));
        let mut copy = table.clone();
        copy[PAGE] = 0;
        copy.push(7);
        assert!(table.iter().copied().eq(0..3 * PAGE));
        assert_eq!((copy.len(), copy[PAGE], copy[PAGE + 1], copy[3 * PAGE]), (3 * PAGE + 1, 0, PAGE + 1, 7));
        assert!(std::ptr::eq(&table[0], &copy[0]) && std::ptr::eq(&table[2 * PAGE], &copy[2 * PAGE]));
    }
}
