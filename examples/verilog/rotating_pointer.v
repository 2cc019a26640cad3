// Symmetric, but not fair: the pointer steps on after every grant, whoever won. With all ports asking the shares are
// equal, but with two of three asking they are 2 to 1. round_robin.v is the fix.
module rotating_pointer #(parameter N = 3) (
  input          clk,
  input          rst,
  input  [N-1:0] req,
  output [N-1:0] gnt
);
  reg [$clog2(N)-1:0] ptr;

  // Rotate the requests so that the favoured port comes first, pick the lowest, and rotate back.
  wire [N-1:0]   rotated = {req, req} >> ptr;
  wire [N-1:0]   lowest  = rotated & -rotated;
  wire [2*N-1:0] back    = {lowest, lowest} << ptr;
  assign gnt = back[2*N-1:N];

  always @(posedge clk)
    if (rst)       ptr <= 0;
    else if (|req) ptr <= ptr == N - 1 ? 0 : ptr + 1;
endmodule
