// A bus that passes from master to master in turn. A transfer ends when the target raises `done`.
// With PARK = 1 a master keeps the bus for as long as it asks, and so can starve the others.
module shared_bus #(parameter N = 4, PARK = 1) (
  input          clk,
  input          rst,
  input          done,
  input  [N-1:0] req,
  output [N-1:0] ack
);
  reg [$clog2(N)-1:0] owner;

  assign ack = req & (done << owner);

  always @(posedge clk)
    if (rst)                               owner <= 0;
    else if (!req[owner] || done && !PARK) owner <= owner == N - 1 ? 0 : owner + 1;
endmodule
