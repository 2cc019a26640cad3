; For Helix.

[(process_body) (block) (enum) (record) (list) (comprehension) (call) (parenthesized) (if_expression)] @indent
["}" ")" "]"] @outdent
