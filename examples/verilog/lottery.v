// Starts its search at a random port in every cycle, and names the winner in binary. N is a power of two.
//   ptxc group lottery.v --random noise --index winner:valid
module lottery #(parameter N = 4) (
  input      [N-1:0]         req,
  input      [$clog2(N)-1:0] noise,
  output reg [$clog2(N)-1:0] winner,
  output                     valid
);
  assign valid = |req;

  integer offset;
  always @* begin
    winner = 0;
    for (offset = N - 1; offset >= 0; offset = offset - 1)
      if (req[(noise + offset) % N]) winner = (noise + offset) % N;
  end
endmodule
