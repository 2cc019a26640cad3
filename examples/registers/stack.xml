<?xml version="1.0" encoding="UTF-8"?>
<!-- stack.ptx with N = 2, in the format of the DEQ equivalence checker. -->
<!DOCTYPE dra SYSTEM "dra.dtd">
<dra>
  <states>
    <state><id>empty</id><available-registers/></state>
    <state><id>one</id><available-registers><register>1</register></available-registers></state>
    <state><id>two</id><available-registers><register>1</register><register>2</register></available-registers></state>
  </states>
  <initial-state>empty</initial-state>
  <transitions>
    <transition><from>empty</from><input>push</input><op>LFresh</op><register>1</register><to>one</to></transition>
    <transition><from>one</from><input>push</input><op>LFresh</op><register>2</register><to>two</to></transition>
    <transition><from>two</from><input>pop</input><op>Read</op><register>2</register><to>one</to></transition>
    <transition><from>one</from><input>pop</input><op>Read</op><register>1</register><to>empty</to></transition>
  </transitions>
</dra>
