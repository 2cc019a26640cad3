package types;
  typedef struct packed { logic urgent; logic valid; } request_t;
endpackage
