// A round-robin arbiter with a fairness bug. A test of 2, 4 or 8 ports that all ask sees equal shares, and misses it.
// With 3 ports the pointer runs on to 3, which acts as 0, so port 0 gets half of the grants.
module wrapping_pointer #(parameter N = 3) (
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
    else if (|req) ptr <= ptr + 1;
endmodule
