"""Names the code of a compiler that is at fault. `search` picks the method; each file has one."""
