// A fair round robin: the pointer goes just past the winner, so a port that has been served comes last.
module round_robin #(parameter N = 3) (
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

  integer i;
  always @(posedge clk)
    if (rst) ptr <= 0;
    else for (i = 0; i < N; i = i + 1) if (gnt[i]) ptr <= (i + 1) % N;
endmodule
