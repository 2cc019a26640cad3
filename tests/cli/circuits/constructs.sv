// Each paragraph is the body of a module with the inputs clk, a[3:0] and b[2:0], and the output y[7:0]. Text after
// `endmodule` follows the module. The first line says what must come of it:
//
//   agrees: it gives the simulator's values, and may give any value where the simulator gives an x.
//   may be refused: the same, or else an error with a line.
//   refused: an error with a line, and with the text that follows.

// agrees: a write past the end of an array does nothing
reg next [0:3]; integer k;
always @* begin for (k = 0; k < 4; k = k + 1) next[k] = 0; next[a[1:0] + 1] = 1; end
assign y = {next[0], next[1], next[2], next[3]};

// agrees: a read past the end of an array is unknown
wire [1:0] w [0:3]; assign w[0] = 0; assign w[1] = 0; assign w[2] = b; assign w[3] = 0;
assign y = w[a[2:0]];

// agrees: an index has its own width
reg [1:0] w [0:3]; always @* begin w[0] = 0; w[1] = 1; w[2] = 2; w[3] = 3; end
assign y = {w[a[0] + a[1]], w[a[1:0] + 1'b1]};

// agrees: a negative index is outside a memory
reg [1:0] m [0:7]; integer k; initial for (k = 0; k < 8; k = k + 1) m[k] = 0;
always @(posedge clk) m[$signed(b)] <= a;
assign y = {m[7], m[5], m[1], m[$signed(a[2:0])]};

// agrees: a literal with a sign is a negative index
reg [1:0] m [0:7]; integer k; initial for (k = 0; k < 8; k = k + 1) m[k] = 0;
always @(posedge clk) m[b[0] ? 3'sd1 : -3'sd1] <= a;
assign y = {m[7], m[1], m[b]};

// agrees: a cast keeps the sign of an index
reg [1:0] m [0:7]; integer j, k; initial for (k = 0; k < 8; k = k + 1) m[k] = 0;
always @* j = b;
always @(posedge clk) m[3'(j)] <= a;
assign y = {m[7], m[1], m[b]};

// agrees: an x elsewhere on the line does not decide a comparison with a bit out of range
assign y = b[0] ? {a[5], a[0]} == b[2:1] : 8'b0; wire unused = 1'bx;

// refused: more than one driver
wire w; part u(w); assign w = 1'b1; assign y = w;
endmodule
module part(inout w); inner u(w); endmodule
module inner(inout w); assign w = 1'b0;

// agrees: an inout may be driven from either side
wire v, w; part u(v, w); assign v = a[0]; assign y = w;
endmodule
module part(inout v, inout w); assign w = !v;

// refused: more than one driver
(* anyconst *) reg k;
always @(posedge clk) k <= a[0];
assign y = k;

// agrees: a memory that does not begin at 0
reg [1:0] m [2:4]; initial begin m[2] = 0; m[3] = 0; m[4] = 0; end
always @(posedge clk) m[b] <= a;
assign y = {m[2], m[3], m[4], m[a]};

// may be refused: a memory with negative indices
reg m [-2:1]; integer k; initial for (k = -2; k < 2; k = k + 1) m[k] = 0;
always @(posedge clk) m[$signed(b)] <= a[0];
assign y = {m[-2], m[-1], m[0], m[1]};

// may be refused: an index with no sign is never negative
reg m [-2:1]; integer k; initial for (k = -2; k < 2; k = k + 1) m[k] = 0;
always @(posedge clk) m[b[1:0]] <= a[0];
assign y = {m[-2], m[-1], m[0], m[1]};

// agrees: a table with words that nothing sets
reg [1:0] m [0:3]; initial begin m[0] = 0; m[2] = 0; end
assign y = m[a[1:0]];

// agrees: an array in the index of an array
reg [2:0] m [0:3]; always @* begin m[0] = 3; m[1] = b; m[2] = 1; m[3] = 0; end
assign y = m[m[a[1:0]]];

// may be refused: some bits of a word whose bits are numbered upwards
reg [0:3] m [0:1]; initial begin m[0] = 0; m[1] = 0; end
always @(posedge clk) begin m[a[0]][0] <= a[1]; m[a[3]][b[1:0]] <= a[2]; end
assign y = {m[0], m[1]};

// agrees: a part that is written partly outside a vector numbered upwards
reg [0:7] v; always @* begin v = 0; v[a -: 3] = b; end
assign y = v;

// agrees: a part that is written partly outside a vector numbered downwards
reg [7:0] v; always @* begin v = 0; v[a -: 3] = b; v[$signed(b) +: 2] = a; end
assign y = v;

// agrees: a part takes a signed value
reg [7:0] v = 0; always @(posedge clk) v[b +: 4] <= $signed(a[1:0]);
assign y = v;

// agrees: a bit of a vector that does not end at 0, and is never assigned as a whole
reg [4:1] v; reg [1:4] u; integer k;
always @* begin for (k = 1; k < 5; k = k + 1) begin v[k] = 0; u[k] = 0; end v[b] = 1; u[a] = 1; end
assign y = {v, u};

// agrees: reads outside a vector
wire [5:2] down = 0; wire [2:5] up = a;
assign y = {down[b], up[b], down[b +: 2], up[b -: 2], a[b], a[$signed(b)]};

// agrees: a constant index outside a vector
assign y = {a[4], a[5:3], a[4] == b[0]};

// agrees: a comparison with bits outside a vector
assign y = a[4:3] == {1'b0, a[3]};

// agrees: division by 0
assign y = {a / b, a % b};

// agrees: an x in a branch
reg [1:0] v; always @* case (b) 0: v = 1; 1: v = 2'bx0; 2: v = a; default: v = 'x; endcase
assign y = v;

// agrees: an x as a default
reg [1:0] v; always @* begin v = 'x; if (a[0]) begin if (a[1]) v = b; end else v = 0; end
assign y = v;

// agrees: an x in a register
reg [1:0] q = 0; always @(posedge clk) if (a[0]) q <= 2'bxx; else q <= b;
assign y = q;

// agrees: a wire with no driver is no literal
wire [1:0] w; assign y = w == 3;

// agrees: a variable that nothing sets
reg [1:0] v; assign y = v == 3;

// agrees: a variable with only an initial value
reg [1:0] v = 2'bx1; reg [1:0] half = 2; always @(posedge clk) half[0] <= a[0];
assign y = {v[0], half, a[1] ? v[1] : 1'b0};

// agrees: an input that is left open
inner u(.i(), .o(y[0])); assign y[7:1] = 0;
endmodule
module inner(input i, output o); assign o = i == 1;

// agrees: a function that gives no result
function automatic f(input p, input q); if (p) f = q; endfunction
assign y = f(a[0], a[1]);

// agrees: a z
assign y[7:4] = 0; assign y[0] = a[0] ? a[1] : 1'bz; bufif0 (y[1], a[1], a[0]); bufif1 (y[2], a[1], a[0]); notif1 (y[3], a[1], a[0]);

// may be refused: notif0
assign y[7:1] = 0; notif0 (y[0], a[1], a[0]);

// agrees: a comparison with a literal x is false
reg v; always @* if (a[1:0] == 2'bx0) v = 1; else v = 0;
assign y = {v, ^a === 1'bx, a !== 4'bx};

// agrees: an x is no wildcard of casez
localparam [1:0] P = 2'b1x; reg v; always @* casez (b) {P, 1'b1}: v = 1; 3'b0?0: v = 1; default: v = 0; endcase
assign y = v;

// may be refused: an x is no wildcard in a label that a loop picks
localparam [5:0] P = 6'b1x1_0?0; reg v; integer k;
always @* begin v = 0; for (k = 0; k < 2; k = k + 1) casez (b) P[3 * k +: 3]: v = 1; endcase end
assign y = v;

// may be refused: all ones as the value of a parameter
inner #(.A('1)) u(y);
endmodule
module inner #(parameter [7:0] A = 0) (output [7:0] o); assign o = A;

// may be refused: a packed array of a named type
`ifdef __ICARUS__ wire [1:0][1:0] s; `else typedef logic [1:0] t; t [1:0] s; `endif
assign s = a; assign y = s[1];

// agrees: attributes mean nothing
(* nolatches *) reg v = 0; (* init = 1 *) reg q = 0; (* nosync *) reg r = 0;
always @* if (a[0]) v = a[1];
always @(posedge clk) begin q <= !q; r <= a[2]; end
assign y = {v, q, r};

// agrees: disable leaves a block
reg [3:0] v; integer k;
always @* begin : search v = 0; for (k = 0; k < 4; k = k + 1) if (a[k]) begin v[k] = 1; disable search; end v = b; end
assign y = v;

// agrees: disable leaves one turn of a loop
reg [3:0] q = 0; integer k;
always @(posedge clk) begin : all
  for (k = 0; k < 4; k = k + 1) begin : turn if (a[k]) disable turn; case (b) 0: disable all; default: q[k] <= !q[k]; endcase end
end
assign y = q;

// refused: is used outside the block
reg [3:0] v; integer k;
always @* begin begin : search for (k = 0; k < 4; k = k + 1) if (a[k]) disable search; end v = k; end
assign y = v;

// agrees: an assertion's action
reg q = 0; always @(posedge clk) assume (a != 16) q <= b[0]; else q <= 0;
assign y = q;

// refused: `@` makes this block wait
reg q = 0; always begin @(posedge clk); q <= a[0]; end assign y = q;

// refused: `@` makes this block wait
reg q = 0; always @(posedge clk) begin q <= 0; @(posedge clk) q <= a[0]; end assign y = q;

// refused: `#` makes this block wait
reg p = 0, q = 0; always @(posedge clk) p <= a[0]; always @(posedge clk) #1 q <= p; assign y = q;

// refused: `#` makes this block wait
reg q; initial begin q = 0; #10 q = 1; end assign y = q;

// refused: `wait` makes this block wait
reg q = 0; always @(posedge clk) begin wait (a[0]); q <= b[0]; end assign y = q;

// refused: `later` makes this block wait
reg q = 0; task later; #20; endtask always @(posedge clk) begin later; q <= a[0]; end assign y = q;

// agrees: delays within a cycle, and what is not elaborated
reg q = 0, v; wire w; always @(posedge clk) q <= #1 a[0]; assign #1 w = a[1]; always @* v = a[2];
if (0) begin : unused reg r; always #5 r = !r; always @(a) r = b[0]; end
assign y = {q, v, w};

// refused: `b`, which is not in its sensitivity list
reg v; always @(a) v = a[0] & b[0]; assign y = v;

// refused: `a`, which is not in its sensitivity list
reg v; always @(a[0]) v = a[0] & a[1]; assign y = v;

// refused: `t`, which is not in its sensitivity list
reg t, v; always @(a) begin t <= a[0]; v <= t; end assign y = v;

// refused: `m`, which is not in its sensitivity list
reg m [0:1]; reg v; always @(posedge clk) m[a[0]] <= a[1]; always @(b) v = m[b[0]]; assign y = v;

// agrees: a register that only holds the block's result need not be listed
reg [3:0] kept = 0, v; wire [3:0] w;
always @(a, b) begin v = a; if (b[0]) v = kept; end always @(posedge clk) kept <= w; assign w = v; assign y = b[0] ? 0 : v;

// refused: `kept`, which is not in its sensitivity list
reg [3:0] kept = 0, v; always @(a, b) begin v = kept; v = v + a; end always @(posedge clk) kept <= v; assign y = v;

// refused: `kept`, which is not in its sensitivity list
reg [3:0] kept = 0, v; always @(a, b) begin v = a; if (b[0]) v = kept; end always @(posedge clk) kept <= b; assign y = v;

// refused: `kept`, which is not in its sensitivity list
reg [1:0] kept = 0; reg [3:0] v; always @(a, b) begin v = a; if (b[0]) v = kept; end always @(posedge clk) kept <= v; assign y = v;

// refused: `f` reads `b`
function f(input p); f = p & b[0]; endfunction assign y = f(a[0]);

// refused: `f` reads `b`
function f(input p); f = p & b[0]; endfunction reg v; always @* v = f(a[0]); assign y = v;

// refused: reads `t` before it assigns it
reg t, v; always @* begin v = t; t = a[0]; end assign y = v;

// refused: reads `t` before it assigns it
reg [1:0] t; reg v; always @* begin t[1] = a[1]; v = t[0]; t[0] = a[0]; end assign y = v;

// refused: reads `t` before it assigns it
reg v; always @* begin : named reg t; v = t; t = a[0]; end assign y = v;

// refused: reads `t` before it assigns it
reg t, v; always @* begin t = t ^ a[1]; v = t; t = a[0]; end assign y = v;

// refused: reads `t` before it assigns it
reg t, v; always @* begin if (a[1]) t = 0; v = t; t = a[0]; end assign y = v;

// agrees: reads of what every branch, or an earlier turn, has assigned
reg [1:0] t; reg [3:0] c, g; reg any; integer k; genvar n;
always @* begin
  if (b[0]) t = 1; else t = a; if (b[1]) t = t + 1; t = ~t;
  for (k = 0; k < 4; k = k + 1) begin if (k == 0) any = a[0]; else any = any | a[k]; c[k] = any; any = any ^ b[2]; end
end
for (n = 0; n < 4; n = n + 1) begin : chain always @(a or g) if (n == 0) g[n] = a[0]; else g[n] = g[n ? n - 1 : 0] ^ a[n]; end
assign y = {g[3:2], t, c};

// refused: reads `t` before it assigns it
reg t, v; always @* begin case (b) 0: t = 0; 1: t = 1; endcase v = t; t = a[0]; end assign y = v;

// refused: reads `t` before it assigns it
reg t, v; always @* begin v = 0; case (b) 0: t = 0; default: begin v = t; t = 1; end endcase t = a[0]; end assign y = v;

// refused: reads `t` before it assigns it
reg t, v; always @* begin if (b[0]) t = 0; else if (b[1]) t = 1; v = t; t = a[0]; end assign y = v;

// refused: reads `t` before it assigns it
reg s, t, v; always @* begin s = b[0]; if (s) t = 0; s = b[1]; if (!s) t = 1; v = t; t = a[0]; end assign y = v;

// refused: reads `c` before it assigns it
reg [4:0] c; integer i; always @* begin c[4] = 0; for (i = 0; i < 4; i = i + 1) c[i] = c[i + 1] | a[i]; end assign y = c;

// refused: reads `c` before it assigns it
reg [4:0] c; integer i; always @* begin for (i = 0; i < 4; i = i + 1) c[i + 1] = c[i] | a[i]; c[0] = b[0]; end assign y = c;

// agrees: chains that run the way of their loops
localparam N = 4; reg [N:0] c, d; reg [7:0] e; integer i;
always @* begin
  c[0] = 0; for (i = 0; i < N; i = i + 1) c[i + 1] = c[i] | a[i];
  d[N] = 0; for (i = N - 1; i >= 0; i = i - 1) d[i] = d[i + 1] ^ a[i];
  e = {a, b}; for (i = 0; i < 7; i = i + 1) e[i] = e[i + 1];
end
assign y = {c[4:1], d[3:0]} ^ e;

// agrees: branches that together assign a variable
reg [1:0] t, u, w, x; reg [7:0] v;
always @* begin
  v = 0; if (b[0]) t = a; if (!b[0]) t = 1; v[1:0] = t; t = 0;
  case (b[1:0]) 0, 1: u = a; 2: u = 1; 3: u = 2; endcase v[3:2] = u; u = 0;
  case (b) 0: w = 1; default w = a; endcase v[5:4] = w; w = 0;
  if (b[2]) x = a; if (b[2]) v[7:6] = x; x = 0;
end
assign y = v;

// agrees: opposite comparisons that together assign a variable
reg [3:0] t, u; reg [7:0] v;
always @* begin if (a > 3) t = b; if (a <= 3) t = 2; if (a != b) u = a; if (a == b) u = 1; v = {t, u}; t = 0; u = 0; end
assign y = v;

// refused: reads `t` before it assigns it
reg t, v; always @* begin if (b == 1) t = 0; if (b == 0) t = 1; v = t; t = a[0]; end assign y = v;

// refused: reads `t` before it assigns it
reg [3:0] t, u; integer i; always @* for (i = 0; i < 4; i = i + 1) begin u[i] = t[(i + 1) % 4]; t[i] = a[i]; end assign y = u;

// refused: reads `t` before it assigns it
reg [3:0] t; reg v; always @* begin t[b[1:0]] = 1; v = t[0]; t = a; end assign y = v;

// refused: reads `t` before it assigns it
localparam W = 3; wire [W - 1:0] s = b; reg t, v;
always @* begin case (s) 0: t = 0; 1: t = 1; 2: t = a[1]; 3: t = a[2]; endcase v = t; t = a[0]; end assign y = v;

// refused: reads `t` before it assigns it
reg t; reg [1:0] v; integer i;
always @* for (i = 0; i < 2; i = i + 1) begin if (a[i]) t = b[i]; v[i] = t; end assign y = v;

// refused: reads `t` before it assigns it
reg t, v; always @* begin v = t; if (a[0]) t = b[0]; end assign y = v;

// refused: reads `t` before it assigns it
reg t, v; task get; v = t; endtask task put; t = a[0]; endtask always_comb begin get; put; end assign y = v;

// refused: reads `t` before it assigns it
reg t, v; always_comb begin t <= a[0]; v <= t; end assign y = v;

// refused: reads `t` before it assigns it
reg t; always @* begin assert (t || !a[1]); t = a[0]; end assign y = t;

// refused: reads `t` before it assigns it
genvar n; reg [1:0] v; for (n = 0; n < 2; n = n + 1) if (n) always @* begin : b reg t; v[n] = t; t = a[n]; end assign y = v[1];

// refused: reads `t` before it assigns it
reg v; always @* begin reg t; v = t; t = a[0]; end assign y = v;

// refused: reads `t` before it assigns it
reg [3:0] v; always @* for (int i = 0; i < 4; i++) begin reg t; v[i] = t; t = a[i]; end assign y = v;

// refused: reads `t` before it assigns it
if (1) begin : v reg t, v; always @* begin v <= t; t = a[0]; end assign y = v; end

// may be refused: a task assigns at once what its caller assigns late
reg t, v; task put; t = a[0]; endtask always @* begin v = t; if (b[0]) t <= a[0]; else put; end assign y = v;

// agrees: a late assignment wakes its block again
reg t, u, v; always @* begin u = a[1]; v <= t ^ u; t <= a[0]; end assign y = v;

// agrees: a tree is folded from its leaves
reg [7:1] n; integer i; always @* begin n[7:4] = a; for (i = 3; i > 0; i = i - 1) n[i] = n[2 * i] ^ n[2 * i + 1]; end assign y = n;

// agrees: a latch is read after its last assignment
reg l, v; always_latch begin if (a[0] | a[1] | a[2]) l = b[0]; v = l; end assign y = (a[0] | a[1] | a[2]) & v;

// agrees: a full case comes before a wide product
reg [15:0] t; reg [31:0] v;
always @* begin case (b[1:0]) 0, 1: t = {4{a}}; 2: t = ~a; 3: t = b; endcase v = t * {t[7:0], a, a}; t = 0; end assign y = v[19:12];

// agrees: each copy of a block reads what another assigns, and a read is skipped where it would be early
genvar n; reg [4:0] g; reg t, v; always @* g[0] = b[0];
for (n = 1; n < 5; n = n + 1) always @* g[n] = g[n - 1] ^ a[n - 1];
always @* begin if (a > 9) t = b[1]; v = a > 11 && t; t = 0; end assign y = {v, g};

// may be refused: a loop that ends when its counter wraps around
reg [2:0] i; reg [7:0] v; always @* begin v = 0; for (i = 1; i != 0; i = i << 1) v = v + a; end assign y = v;

// agrees: a narrow counter that does not wrap around
reg [2:0] i; reg [7:0] v; always @* begin v = 0; for (i = 0; i < 7; i = i + 1) if (b > i) v = v + a; end assign y = v;

// agrees: a negative base with the bits of 2
localparam signed [1:0] P = -2; wire [3:0] u = 2'sb10 ** b, v = P ** a[1:0]; assign y = {u, v};

// may be refused: an edge that leads to the ordinary branch
reg [3:0] q = 0; wire r = b[0]; always @(posedge clk or negedge r) if (r) q <= 0; else q <= a; assign y = q;

// may be refused: a loop whose body steps its variable for some inputs
reg [7:0] v; integer i; always @* begin v = 0; for (i = 0; i < 4; i = i + 1) begin v = v + 1; if (a[i]) i = i + 1; end end assign y = v;

// refused: `f` reads `b`
function f(input [1:0] p); f = p[0] ^ b[0]; endfunction buf u(y[0], f(a[3:2])); assign y[7:1] = 0;

// refused: `f` reads `b`
function f(input p); f = p ^ b[0]; endfunction assign y[0] = f(a[0]), y[7:1] = b;

// refused: `r`, which is not in its sensitivity list
reg r = 0, v; task copy(output o, input i); o = i; endtask always @* copy(r, a[0]); always @(b) v = r ^ b[0]; assign y = v;

// agrees: a gap before the digits of a number
reg [3:0] v, u;
always @* begin : named v = a; u = 0; if (b[0]) disable named; v = 4'h f; casez (a) 4'b 1???: u = 1; default: u = 2; endcase end
assign y = {u, v};

// agrees: disable leaves the nearest block of its name
reg [3:0] v; always @* begin : same v = 0; begin : same if (a[0]) disable same; v = 1; end v = v + 2; end assign y = v;

// refused: is used outside the block
inner u(a, y);
endmodule
module inner(input [3:0] a, output reg [7:0] k); always @* begin : search for (k = 0; k < 4; k = k + 1) if (a[k]) disable search; end

// refused: is used outside the block
reg [3:0] v; integer k;
always @* begin v = 0; begin : search for (k = 0; k < 4; k = k + 1) if (a[k]) disable search; end for (k = k; k < 4; k = k + 1) v = v + 1; end
assign y = v;

// refused: where a `disable` may skip it
reg [3:0] u; function f(input p); begin u = 7; f = p; end endfunction
always @* begin : named u = 0; if (a[0]) disable named; if (f(a[1])) u = 1; end assign y = u;

// refused: in an operand of `?:`
reg [3:0] v, u; function g(input p); g = f(p); endfunction function f(input p); begin u = 7; f = p; end endfunction
always @* begin u = 0; v = a[0] ? 0 : g(a[1]); end assign y = {u, v};

// refused: in the argument of a message
reg [3:0] u; function f(input p); begin u = 7; f = p; end endfunction
always @* begin u = 0; if (a[0]) $display(f(a[1])); end assign y = u;

// refused: in an operand of `?:`
reg [3:0] v, u; always @* begin u = 0; v = a[0] ? (u = 3) : 0; end assign y = {u, v};

// agrees: sensitivity lists that are whole
localparam ONE = 1; reg [3:0] rom [0:1]; reg [3:0] t, v, u; integer k; initial begin rom[0] = 5; rom[1] = 4'h a; end
function [3:0] f(input [3:0] p); reg [3:0] t; begin t = p + ONE; f = t ^ b; end endfunction
always @(a[3:0] or b) begin : named t = f(a); for (k = 0; k < 4; k = k + ONE) v[k] = t[3 - k]; end
always @(b[0], a[1]) u = rom[b[0]] + a[1];
assign y = {v, u};

// refused: has more than one driver
wire w; assign w = 1'b0; assign w = a[0] & a[1]; assign y = w;

// refused: has more than one driver
wire w; assign w = 1'b0; assign w = 1'b1; assign y = w;

// refused: has more than one driver
wire [1:0] w; assign w = b; assign w[1] = a[0]; assign y = w;

// refused: has more than one driver
wire w = 0; inner u(a[0], w); assign y = w;
endmodule
module inner(input i, output o); assign o = i;

// refused: has more than one driver
wire w [0:1]; assign w[0] = 0; assign w[0] = a[0]; assign w[1] = a[1]; assign y = {w[0], w[1]};

// refused: has more than one driver
reg v; always @* v = 0; always @(posedge clk) v <= a[0]; assign y = v;

// agrees: two blocks count with one variable
integer k; reg [3:0] v, q = 0;
always @* for (k = 0; k < 4; k = k + 1) v[k] = a[3 - k];
always @(posedge clk) if (b[0]) for (k = 0; k < 4; k = k + 1) q[k] <= a[k];
assign y = {v, q};

// may be refused: a path into another module
inner u(a[0]); assign y = u.hidden;
endmodule
module inner(input i); wire hidden = !i;

// agrees: a net that a connection declares
inner u(a[0], made); assign y = made;
endmodule
module inner(input i, output o); assign o = !i;

// refused: misspelt
assign y = misspelt;

// agrees: the macro of Yosys is not defined
`ifdef YOSYS assign y = 0; `else assign y = a; `endif

// may be refused: all ones as an argument
function [7:0] f(input [7:0] p); f = p; endfunction assign y = f('1);

// agrees: supplies
supply1 w; supply0 v; assign y = {w,v};

// agrees: wired gates
wand w; wor v; assign w = a[0]; assign w = a[1]; assign v = a[0]; assign v = b[0]; assign y = {w,v};

// agrees: a variable with two states starts at 0
int i; bit [3:0] k; always @(posedge clk) begin i <= i + 1; k <= k + a; end assign y = {i[3:0], k};

// may be refused: a loop whose body steps its variable
reg [7:0] v; integer i; always @* begin v = 0; for (i = 0; i < 4; i = i + 1) begin v = v + a[i]; i = i + 1; end end assign y = v;

// may be refused: a blocking assignment after one that is not
reg [7:0] q = 0; always @(posedge clk) begin q <= a; if (b[0]) q = 3; end assign y = q;

// may be refused: words that do not end at bit 0
reg [4:1] m [0:1]; initial begin m[0] = 0; m[1] = 0; end always @(posedge clk) m[b[0]][2:1] <= a; assign y = {m[b[1]][2], m[0], m[1][b[1:0] + 1]};

// agrees: signed words
reg signed [3:0] m [0:1]; initial begin m[0] = 0; m[1] = 0; end always @(posedge clk) m[b[0]] <= a; assign y = m[b[1]];

// agrees: the later of two writes wins
reg [3:0] m [0:1]; initial begin m[0] = 0; m[1] = 0; end always @(posedge clk) begin m[b[0]] <= a; if (b[2]) m[b[1]] <= ~a; end assign y = {m[0], m[1]};

// may be refused: an index in a concatenation that is assigned
reg [3:0] v; reg c; always @* begin v = 0; {c, v[b[1:0]]} = a; end assign y = {c, v};

// may be refused: an inout argument
reg [3:0] v, u; task t(input [3:0] p, output [3:0] o, inout [3:0] io); begin o = p + io; io = p; end endtask always @* begin u = b; t(a, v, u); end assign y = {u, v};

// refused: in an operand of `?:`
reg [3:0] v, u; function f(input p); begin u = 7; f = p; end endfunction always @* begin u = 0; v = a[0] ? f(a[1]) : 0; end assign y = {u, v};

// agrees: a vector with negative indices
wire [1:-2] v = a; reg [1:-2] u; always @* begin u = 0; u[$signed(b)] = 1; end assign y = {v[-1], v[$signed(b[1:0])], v[0:-1], u};

// agrees: an asynchronous reset of some registers
reg [3:0] q = 0, p = 0; wire r = b[0]; always @(posedge clk or posedge r) if (r) q <= 5; else begin q <= q + a; p <= a; end assign y = {p, q};

// agrees: a case that needs no default
reg [1:0] v; always @* case (b[1:0]) 0: v = 3; 1: v = 1; 2: v = a; 3: v = 0; endcase assign y = v;

// agrees: an array of wires that feed each other
wire [3:0] w [0:1]; wire c; assign w[1] = w[0] + 1, c = !a[0];
if (1) assign w[0][1:0] = a; else assign w[0][1:0] = 0;
assign w[0][3:2] = {c, b[0]}; assign y = {w[0], w[1]};

// may be refused: a label with wildcards from a parameter, beside a signal
localparam [1:0] ANY = 2'b??;
reg [7:0] r; assign y = r;
always @* casez (a) {b[1:0], ANY}: r = 2; default: r = 3; endcase

// may be refused: a label with wildcards from a variable
reg [3:0] t; reg [7:0] r; assign y = r;
always @* begin t = 4'bzzzz; casez (a) t: r = 2; default: r = 3; endcase end

// may be refused: a default without a colon that leaves its block
reg [7:0] r; assign y = r;
always @* begin : block r = 1; case (b) default disable block; 0: r = 2; endcase end

// agrees: labels that are inputs, beside a z
reg [7:0] r; assign y = r;
always @* casez (1'b1) a[0]: r = 1; a[1]: r = 2; default: r = 8'bz; endcase

// may be refused: a label with wildcards from a task, whose other bit is driven elsewhere
reg [4:0] t; reg [7:0] r; assign y = r;
task set(output [3:0] o); o = 4'bzzzz; endtask
always @* t[4] = b[0];
always @* begin set(t[3:0]); casez (a) t[3:0]: r = 2; default: r = 3; endcase end
