// Follows the compiler's grammar in grammar/. After a change, run `tree-sitter generate --abi 14` here.

/** Loosest first. */
const OPERATORS = [["=>"], ["||"], ["&&"], ["==", "!=", "<", "<=", ">", ">="], ["+", "-"], ["*", "/", "%"]];

/** @type {(item: RuleOrLiteral) => Rule} */
const list = (item) => seq(item, repeat(seq(",", item)), optional(","));

/** @type {(item: RuleOrLiteral) => Rule} */
const subscript = (item) => optional(seq("[", list(item), "]"));

/** @type {($: GrammarSymbols<string>) => Rule} */
const name = ($) => field("name", $.identifier);

/** @type {($: GrammarSymbols<string>, block: Rule, self: Rule) => Rule} */
const conditional = ($, block, self) => seq("if", $._expression, block, optional(seq("else", choice(block, self))));

export default grammar({
  name: "ptxc",
  word: ($) => $.identifier,
  extras: ($) => [/[\s\u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]/, $.comment],

  rules: {
    // The two forms are kept apart so that `on`, `state` and `start` remain names in a model.
    source_file: ($) =>
      optional(choice(seq($._header, repeat($._model_item)), seq($.automaton, repeat($._automaton_item)))),

    _header: ($) => choice($.model, $.library),
    model: ($) => seq("model", name($), ";"),
    library: ($) => seq("library", name($), ";"),
    _model_item: ($) =>
      choice(
        ...[$.import, $.processes, $.sort, $.schedule, $.enum, $.type, $.record, $.signals, $.assume],
        ...[$.process, $.component, $.property, $.load, $.measure, $._member],
      ),
    import: ($) => seq("import", choice(name($), $.string), ";"),
    const: ($) => seq("const", name($), subscript(choice($.binder, $._domain)), "=", $._expression, ";"),
    processes: ($) => seq("processes", $._expression, ";"),
    sort: ($) => seq("sort", name($), "=", $._expression, ";"),
    schedule: () => seq("schedule", choice("synchronous", "interleaved", "any"), ";"),
    enum: ($) => seq("enum", name($), "{", list(field("member", $.identifier)), "}"),
    type: ($) => seq("type", name($), "=", $._domain, ";"),
    record: ($) => seq("record", name($), "{", list($.field), "}"),
    field: ($) => seq(name($), ":", $._domain),
    signals: ($) => seq(choice("input", "output"), list(seq($.declarator, optional(seq(":", $._domain)))), ";"),
    assume: ($) => seq("assume", $._expression, ";"),
    process: ($) =>
      seq(
        seq("process", name($)),
        optional(seq("[", field("own", $.identifier), optional(seq("in", $._domain)), "]")),
        choice($.process_body, seq("=", $.call, ";")),
      ),
    component: ($) => seq("component", name($), "(", optional(list($.parameter)), ")", $.process_body),
    process_body: ($) => seq("{", repeat(choice($._member, $.rule)), "}"),
    property: ($) => seq("property", name($), optional(seq("for", $.binders)), ":", $.claim, ";"),
    claim: ($) =>
      choice(
        seq(choice("always", "reachable"), $._expression),
        seq($._expression, "leadsto", $._expression, optional(seq(choice("within", "before"), $._expression))),
      ),

    load: ($) => seq("load", name($), "drives", list(field("input", $.identifier)), alias($.load_block, $.block)),
    load_block: ($) => seq("{", repeat($.var), repeat($._statement), "}"),
    measure: ($) =>
      seq(
        seq("measure", name($), optional(seq("for", $.binders)), optional(seq("under", field("load", $.identifier)))),
        seq(":", $.quantity, repeat($.bound), ";"),
      ),
    quantity: ($) =>
      choice(
        seq("chance", $._expression, optional(seq(choice("within", "before"), $._expression))),
        seq("total", $._expression, "until", $._expression),
        seq("average", $._expression, optional(seq("per", $._expression))),
        seq(optional(seq("quantile", $._expression, "of")), "delay", $._expression, "until", $._expression),
      ),
    bound: ($) => seq("at", choice("least", "most"), $._expression),

    _member: ($) => choice($.const, $.var, $.init, $.def),
    var: ($) => seq("var", $.declarator, ":", $._domain, "=", $._expression, ";"),
    init: ($) => seq("init", $.declarator, "=", $._expression, ";"),
    def: ($) => seq("def", name($), optional(seq("(", list($.parameter), ")")), "=", $._definition, ";"),
    _definition: ($) => choice($._expression, alias($.lets, $.block)),
    lets: ($) => seq("{", repeat($.let), $._expression, "}"),
    parameter: ($) => seq(name($), subscript(choice($.binder, $._domain)), ":", choice($._domain, "const")),

    rule: ($) =>
      seq(
        optional(seq(optional(seq(optional("strong"), "fair")), "rule", name($), optional(seq("(", $.binders, ")")))),
        choice(seq("when", field("guard", $._expression)), "otherwise"),
        "->",
        choice($.block, seq($.branch, repeat(seq("|", $.branch)))),
      ),
    branch: ($) => seq(field("probability", $._expression), ":", $.block),
    block: ($) => seq("{", repeat($._statement), "}"),
    _statement: ($) => choice($.assignment, $.emit, $.let, $.if, $.for),
    assignment: ($) => seq($.reference, "'", "=", $._expression, ";"),
    emit: ($) => seq("emit", $.reference, optional(seq("=", $._expression)), ";"),
    let: ($) => seq("let", $.declarator, "=", $._expression, ";"),
    if: ($) => conditional($, $.block, $.if),
    for: ($) => seq("for", $.binders, $.block),

    automaton: ($) => seq("automaton", name($), ";"),
    _automaton_item: ($) => choice($.const, $.state, $.start, $._transitions),
    state: ($) => seq("state", $.declarator, optional(seq("holds", list(choice($._expression, $.range)))), ";"),
    start: ($) => seq("start", $.reference, ";"),
    _transitions: ($) => choice($.transition, alias($.transition_if, $.if), alias($.transition_for, $.for)),
    transition: ($) =>
      seq(
        seq("on", field("tag", $.reference), "(", choice("read", "fresh", "new"), $._expression, ")", ":"),
        seq(field("from", $.reference), "->", field("to", $.reference), ";"),
      ),
    transition_block: ($) => seq("{", repeat($._transitions), "}"),
    transition_if: ($) => conditional($, alias($.transition_block, $.block), alias($.transition_if, $.if)),
    transition_for: ($) => seq("for", $.binders, alias($.transition_block, $.block)),

    declarator: ($) => seq(name($), subscript(choice($.binder, $._domain))),
    binders: ($) => seq(list($.binder), optional(seq("where", $._expression))),
    binder: ($) => seq(name($), "in", $._domain),
    _domain: ($) => choice($.primitive_type, seq(alias($.identifier, $.type_name), optional("?")), $.range, $.queue),
    queue: ($) => seq($._expression, "of", $._domain),
    primitive_type: () => seq(choice("bool", "proc"), optional("?")),
    range: ($) => seq($._expression, "..", $._expression),

    _expression: ($) =>
      choice(
        ...[$.number, $.literal, $.reference, $.member, $.call],
        ...[$.list, $.comprehension, $.parenthesized, $.if_expression, $.unary, $.binary],
      ),
    literal: () => choice("true", "false", "none"),
    reference: ($) => seq(name($), subscript($._expression)),
    member: ($) => seq(field("process", choice($.reference, $.member, $.call)), ".", field("member", $.reference)),
    call: ($) =>
      seq(
        field("function", choice($.identifier, "proc")),
        "(",
        optional(choice(list($._argument), list($.field_value), seq($.binders, optional(seq(":", $._expression))))),
        ")",
      ),
    _argument: ($) =>
      choice($._expression, $.primitive_type, seq(alias($.identifier, $.type_name), "?"), $.range, $.queue),
    field_value: ($) => seq(name($), ":", $._expression),
    list: ($) => seq("[", optional(list($._expression)), "]"),
    comprehension: ($) => seq("[", $.binders, ":", $._expression, "]"),
    parenthesized: ($) => seq("(", $._expression, ")"),
    if_expression: ($) =>
      seq("if", $._expression, "{", $._expression, "}", "else", choice(seq("{", $._expression, "}"), $.if_expression)),
    unary: ($) => prec(OPERATORS.length + 1, seq(choice("!", "-"), $._expression)),
    binary: ($) =>
      choice(
        ...OPERATORS.flatMap((operators, level) =>
          operators.map((operator) =>
            (operator === "=>" ? prec.right : prec.left)(level + 1, seq($._expression, operator, $._expression)),
          ),
        ),
      ),

    identifier: () => /[_\p{XID_Start}]\p{XID_Continue}*/u,
    number: () => /[0-9]+(\.[0-9]+)?/,
    string: () => /"[^"\r\n]*"/,
    comment: () => token(choice(/\/\/[^\r\n]*/, /\/\*([^*]|\*+[^*/])*\*+\//)),
  },
});
