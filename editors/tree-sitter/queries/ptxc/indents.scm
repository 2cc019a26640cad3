; For Helix.

[(process_body) (block) (enum) (call) (parenthesized) (if_expression)] @indent
["}" ")"] @outdent
