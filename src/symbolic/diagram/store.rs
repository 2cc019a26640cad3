//! The nodes, which OxiDD shares, counts, collects and moves between levels.
//!
//! Its own operations can be neither counted nor stopped half-way, so those of `apply` are used instead.

use std::sync::Mutex;

use oxidd_core::util::{DropWith, Own, Ref};
use oxidd_core::{
    DiagramRules, Edge as _, HasLevel, InnerNode, LevelView, Manager as _, ManagerEventSubscriber, Node, ReducedOrNew,
};
use oxidd_manager_index::manager::{self, InnerNodeCons, TerminalManagerCons};
use oxidd_manager_index::node::fixed_arity::NodeWithLevelCons;
use oxidd_manager_index::terminal_manager::StaticTerminalManagerCons;

use super::memo::Memo;

/// The level of a constant, below every variable.
pub const BOTTOM: u32 = u32::MAX;

type Nodes = NodeWithLevelCons<2>;
/// The one terminal is true.
type Terminals = StaticTerminalManagerCons<()>;
type Inner<'id> = <Nodes as InnerNodeCons<bool>>::T<'id>;
type Terminal<'id> = <Terminals as TerminalManagerCons<Nodes, bool, 1>>::T<'id>;

/// Its tag says whether it is complemented. It stays valid until the next collection.
pub type Edge<'id> = manager::Edge<'id, Inner<'id>, bool>;
pub type Manager<'id> = manager::Manager<'id, Inner<'id>, bool, Terminal<'id>, Rules, Data<'id>, 1>;
pub type ManagerRef = manager::ManagerRef<Nodes, bool, Terminals, Rules, DataFamily, 1>;
pub type Function = manager::Function<Nodes, bool, Terminals, Rules, DataFamily, 1>;

pub fn new_manager(capacity: usize) -> ManagerRef {
    manager::new_manager(capacity as u32, 1, 1, Data(Mutex::default()))
}

/// A node's children are its low and its high side, and the low one is never complemented.
pub struct Rules;

impl<E: oxidd_core::Edge<Tag = bool>, N: InnerNode<E>> DiagramRules<E, N, ()> for Rules {
    type Cofactors<'a>
        = std::array::IntoIter<Ref<'a, E>, 2>
    where
        N: 'a,
        E: 'a;

    fn reduce<M: oxidd_core::Manager<Edge = E, InnerNode = N>>(
        manager: &M,
        level: u32,
        children: impl IntoIterator<Item = Own<E>>,
    ) -> ReducedOrNew<E, N> {
        let mut children = children.into_iter();
        let (low, high) = children.next().zip(children.next()).expect("a node has two children");
        if low == high {
            manager.drop_edge(high);
            return ReducedOrNew::Reduced(low);
        }
        let (complemented, high_tag) = (low.tag(), high.tag());
        ReducedOrNew::New(N::new(level, [low.with_tag(false), high.with_tag(high_tag != complemented)]), complemented)
    }

    fn cofactors(complemented: bool, node: &N) -> Self::Cofactors<'_> {
        [node.child(0), node.child(1)].map(|child| child.with_tag(child.tag() != complemented)).into_iter()
    }
}

impl manager::DiagramRulesCons<Nodes, bool, Terminals, DataFamily, 1> for Rules {
    type T<'id> = Rules;
}

/// What the manager holds for us.
pub struct Data<'id>(Mutex<Memo<Edge<'id>>>);

pub struct DataFamily;

impl manager::ManagerDataCons<Nodes, bool, Terminals, Rules, 1> for DataFamily {
    type T<'id> = Data<'id>;
}

impl<'id> AsRef<Mutex<Memo<Edge<'id>>>> for Data<'id> {
    fn as_ref(&self) -> &Mutex<Memo<Edge<'id>>> {
        &self.0
    }
}

impl<'id> DropWith<Edge<'id>> for Data<'id> {
    fn drop_with(self, _: impl Fn(Own<Edge<'id>>)) {}
}

impl<'id> ManagerEventSubscriber<Manager<'id>> for Data<'id> {
    fn pre_gc(&self, _: &Manager<'id>) {
        self.0.lock().expect("no operation panics").clear();
    }
}

pub fn not(edge: Edge<'_>) -> Edge<'_> {
    edge.with_tag(!edge.tag())
}

/// The nodes, for as long as nothing can collect them. Edges then need no reference counts.
#[derive(Clone, Copy)]
pub struct Store<'a, 'id> {
    manager: &'a Manager<'id>,
    pub yes: Edge<'id>,
    pub no: Edge<'id>,
}

impl<'a, 'id> Store<'a, 'id> {
    /// The manager is borrowed exclusively, which keeps its collector out.
    pub fn new(manager: &'a mut Manager<'id>) -> Store<'a, 'id> {
        let yes = manager.get_terminal(()).expect("the terminal is static").into_raw();
        Store { manager, yes, no: not(yes) }
    }

    fn borrow(&self, edge: Edge<'id>) -> Ref<'a, Edge<'id>> {
        // SAFETY: edges come from a `Function`, from a node, or from the memo, which is cleared before any node is
        // removed. None is removed while the store lives.
        unsafe { Ref::from_raw(edge) }
    }

    pub fn memo(&self) -> &'a Mutex<Memo<Edge<'id>>> {
        self.manager.as_ref()
    }

    pub fn edge(&self, function: &Function) -> Edge<'id> {
        oxidd_core::function::Function::as_edge(function, self.manager).raw()
    }

    pub fn keep(&self, edge: Edge<'id>) -> Function {
        oxidd_core::function::Function::from_edge_ref(self.manager, self.borrow(edge))
    }

    pub fn level_of_variable(&self, variable: u32) -> u32 {
        self.manager.var_to_level(variable)
    }

    pub fn variable_at(&self, level: u32) -> u32 {
        self.manager.level_to_var(level)
    }

    /// The level of its first variable, and its low and high sides. A constant is both its sides.
    #[inline]
    pub fn open(&self, edge: Edge<'id>) -> (u32, [Edge<'id>; 2]) {
        match self.manager.get_node(self.borrow(edge)) {
            Node::Inner(node) => {
                let (low, high) = (node.child(0).raw(), node.child(1).raw());
                (node.level(), if edge.tag() { [not(low), not(high)] } else { [low, high] })
            }
            Node::Terminal(_) => (BOTTOM, [edge; 2]),
        }
    }

    /// The edge, and how many nodes were made for it. `None` if the store is full.
    #[inline]
    pub fn decide(&self, level: u32, low: Edge<'id>, high: Edge<'id>) -> Option<(Edge<'id>, usize)> {
        let children = [self.manager.clone_edge(self.borrow(low)), self.manager.clone_edge(self.borrow(high))];
        let (owned, made) = match Rules::reduce(self.manager, level, children) {
            ReducedOrNew::Reduced(edge) => (edge, 0),
            ReducedOrNew::New(node, complemented) => {
                let mut table = self.manager.level(level);
                let before = table.len();
                (table.get_or_insert(node).ok()?.with_tag(complemented), table.len() - before)
            }
        };
        let edge = owned.raw();
        self.manager.drop_edge(owned);
        Some((edge, made))
    }
}

/// Exchanges a level with the one below it.
pub fn swap_levels(manager: &mut Manager<'_>, upper: u32) {
    // SAFETY: this is inside `reorder`, with exclusive access.
    manager.reorder(|manager| unsafe { oxidd_reorder::level_down(manager, upper) });
}
