module coin (input clk, input rst, input [1:0] req, input noise, output winner, output valid);
  reg favoured;
  always @(posedge clk) favoured <= rst ? 0 : noise;
  assign valid = |req;
  assign winner = &req ? favoured : req[1];
endmodule
