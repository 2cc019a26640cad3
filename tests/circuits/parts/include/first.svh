`define FIRST(vector) ((vector) & -(vector))
