"""From kernels to LLVM IR, and from there to machine code in memory."""
