; One file for Neovim, Helix and Zed. Where two patterns match, the later one wins.

(identifier) @variable
(comment) @comment
(string) @string
["true" "false" "none"] @constant.builtin
; Helix has no @number. The others colour this as a constant.
(number) @constant.numeric

(type_name) @type
["bool" "proc"] @type.builtin
(model name: (identifier) @type)
(library name: (identifier) @type)
(import name: (identifier) @type)
(automaton name: (identifier) @type)
(process name: (identifier) @type)
(component name: (identifier) @type)
(type name: (identifier) @type)
(record name: (identifier) @type)
(sort name: (identifier) @type)
(enum name: (identifier) @type)
(enum member: (identifier) @constant)
(const name: (identifier) @constant)
(parameter name: (identifier) @variable.parameter)

(def name: (identifier) @function)
(property name: (identifier) @function)
(load name: (identifier) @function)
(measure name: (identifier) @function)
(measure load: (identifier) @function)
(rule name: (identifier) @function)
(transition tag: (reference name: (identifier) @function))
(call function: (identifier) @function)
(call function: "proc" @function.builtin)
(call
  function: (identifier) @function.builtin
  (#any-of? @function.builtin
    "abs" "argmax" "argmin" "count" "deadlocked" "dist" "exists" "flip" "floor" "forall" "head" "id" "int" "len"
    "max" "min" "moves" "next" "past" "pow" "prev" "push" "shuffle" "sum" "tail" "uniform" "weighted"))
(queue (call function: (identifier) @type.builtin))
(parameter (type_name) @type.builtin (#any-of? @type.builtin "sort" "type"))
(process (call function: (identifier) @type))
(field name: (identifier) @property)
(field_value name: (identifier) @property)

[
  "always" "any" "assume" "at" "automaton" "average" "before" "chance" "const" "def" "drives" "else" "emit" "enum"
  "fair" "for" "fresh" "holds" "if" "in" "init" "input" "interleaved" "leadsto" "least" "let" "load" "measure" "model"
  "most" "new" "on" "otherwise" "output" "process" "processes" "property" "reachable" "read" "rule" "schedule" "sort"
  "delay" "of" "per" "quantile" "start" "state" "synchronous" "total" "under" "until" "var" "when" "where" "within"
  "component" "import" "library" "record" "strong" "type"
] @keyword

["->" "=>" "||" "&&" "==" "!=" "<" "<=" ">" ">=" "+" "-" "*" "/" "%" "!" "=" "'" "|" ".." "?"] @operator
["(" ")" "[" "]" "{" "}"] @punctuation.bracket
[";" ":" "," "."] @punctuation.delimiter
