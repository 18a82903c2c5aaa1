"""Routines that kernels and the runtime share. They are compiled once in a process."""

SOURCE = """
; base ** exponent by squaring. A negative exponent gives 0, unless the base is 1 or -1.
define i64 @opsift_pow(i64 %base, i64 %exponent) nounwind {
entry:
  br label %loop
loop:
  %result = phi i64 [1, %entry], [%next, %loop]
  %square = phi i64 [%base, %entry], [%squared, %loop]
  %bits = phi i64 [%exponent, %entry], [%rest, %loop]
  %odd = trunc i64 %bits to i1
  %product = mul i64 %result, %square
  %next = select i1 %odd, i64 %product, i64 %result
  %squared = mul i64 %square, %square
  %rest = lshr i64 %bits, 1
  %more = icmp ne i64 %rest, 0
  br i1 %more, label %loop, label %done
done:
  %negative = icmp slt i64 %exponent, 0
  %shifted = add i64 %base, 1
  %large = icmp ugt i64 %shifted, 2
  %vanishes = and i1 %negative, %large
  %answer = select i1 %vanishes, i64 0, i64 %next
  ret i64 %answer
}

define i64 @opsift_gcd(i64 %x, i64 %y) nounwind {
entry:
  %first = call i64 @llvm.abs.i64(i64 %x, i1 false)
  %second = call i64 @llvm.abs.i64(i64 %y, i1 false)
  br label %test
test:
  %a = phi i64 [%first, %entry], [%b, %step]
  %b = phi i64 [%second, %entry], [%rest, %step]
  %finished = icmp eq i64 %b, 0
  br i1 %finished, label %done, label %step
step:
  %rest = urem i64 %a, %b
  br label %test
done:
  ret i64 %a
}

; Equal infinities are kept apart, because their difference is NaN.
define double @opsift_logaddexp(double %x, double %y) nounwind {
  %ordered = fcmp ogt double %x, %y
  %high = select i1 %ordered, double %x, double %y
  %low = select i1 %ordered, double %y, double %x
  %same = fcmp oeq double %x, %y
  %difference = fsub double %low, %high
  %gap = select i1 %same, double 0.0, double %difference
  %ratio = call double @exp(double %gap)
  %extra = call double @log1p(double %ratio)
  %sum = fadd double %high, %extra
  ret double %sum
}

; Sorts order[low, high) by key, stably. spare is scratch space of the same layout.
define internal void @merge_sort(ptr %keys, ptr %order, ptr %spare, i64 %low, i64 %high) nounwind {
entry:
  %count = sub i64 %high, %low
  %first = getelementptr i64, ptr %order, i64 %low
  %single = icmp eq i64 %count, 1
  br i1 %single, label %leaf, label %halves
leaf:
  store i64 %low, ptr %first
  ret void
halves:
  %half = lshr i64 %count, 1
  %middle = add i64 %low, %half
  call void @merge_sort(ptr %keys, ptr %order, ptr %spare, i64 %low, i64 %middle)
  call void @merge_sort(ptr %keys, ptr %order, ptr %spare, i64 %middle, i64 %high)
  %saved = getelementptr i64, ptr %spare, i64 %low
  %bytes = shl i64 %half, 3
  call void @llvm.memcpy.p0.p0.i64(ptr %saved, ptr %first, i64 %bytes, i1 false)
  %last = sub i64 %high, 1
  br label %merge
merge:
  %out = phi i64 [%low, %halves], [%out.next, %merge]
  %i = phi i64 [%low, %halves], [%i.next, %merge]
  %j = phi i64 [%middle, %halves], [%j.next, %merge]
  %has.right = icmp slt i64 %j, %high
  %j.safe = select i1 %has.right, i64 %j, i64 %last
  %left.at = getelementptr i64, ptr %spare, i64 %i
  %right.at = getelementptr i64, ptr %order, i64 %j.safe
  %left = load i64, ptr %left.at
  %right = load i64, ptr %right.at
  %left.key.at = getelementptr i64, ptr %keys, i64 %left
  %right.key.at = getelementptr i64, ptr %keys, i64 %right
  %left.key = load i64, ptr %left.key.at
  %right.key = load i64, ptr %right.key.at
  %smaller = icmp slt i64 %right.key, %left.key
  %take.right = and i1 %has.right, %smaller
  %taken = select i1 %take.right, i64 %right, i64 %left
  %out.at = getelementptr i64, ptr %order, i64 %out
  store i64 %taken, ptr %out.at
  %j.step = zext i1 %take.right to i64
  %i.step = sub i64 1, %j.step
  %i.next = add i64 %i, %i.step
  %j.next = add i64 %j, %j.step
  %out.next = add i64 %out, 1
  ; Once the left half is used up, the rest of the right half is already in place.
  %more = icmp slt i64 %i.next, %middle
  br i1 %more, label %merge, label %done
done:
  ret void
}

; A kernel over rows. Its arguments are: order, keys, scratch space, the length of a row.
define void @argsort(ptr %args, i64 %start, i64 %end) nounwind {
entry:
  %all = load {ptr, ptr, ptr, i64}, ptr %args
  %orders = extractvalue {ptr, ptr, ptr, i64} %all, 0
  %keys = extractvalue {ptr, ptr, ptr, i64} %all, 1
  %spares = extractvalue {ptr, ptr, ptr, i64} %all, 2
  %length = extractvalue {ptr, ptr, ptr, i64} %all, 3
  br label %rows
rows:
  %row = phi i64 [%start, %entry], [%next, %rows]
  %offset = mul i64 %row, %length
  %order = getelementptr i64, ptr %orders, i64 %offset
  %key = getelementptr i64, ptr %keys, i64 %offset
  %spare = getelementptr i64, ptr %spares, i64 %offset
  call void @merge_sort(ptr %key, ptr %order, ptr %spare, i64 0, i64 %length)
  %next = add i64 %row, 1
  %more = icmp slt i64 %next, %end
  br i1 %more, label %rows, label %done
done:
  ret void
}

; What each thread runs. A job is: the next free task, kernel, arguments, task count, chunk length.
define void @work(ptr %job) nounwind {
entry:
  %fields = getelementptr i64, ptr %job, i64 1
  %all = load {ptr, ptr, i64, i64}, ptr %fields
  %kernel = extractvalue {ptr, ptr, i64, i64} %all, 0
  %args = extractvalue {ptr, ptr, i64, i64} %all, 1
  %tasks = extractvalue {ptr, ptr, i64, i64} %all, 2
  %chunk = extractvalue {ptr, ptr, i64, i64} %all, 3
  br label %claim
claim:
  %start = atomicrmw add ptr %job, i64 %chunk monotonic
  %any = icmp slt i64 %start, %tasks
  br i1 %any, label %run, label %done
run:
  %full = add i64 %start, %chunk
  %end = call i64 @llvm.smin.i64(i64 %full, i64 %tasks)
  call void %kernel(ptr %args, i64 %start, i64 %end)
  br label %claim
done:
  ret void
}

declare i64 @llvm.abs.i64(i64, i1)
declare i64 @llvm.smin.i64(i64, i64)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare double @exp(double)
declare double @log1p(double)
"""

CALLED_BY_KERNELS = ("opsift_pow", "opsift_gcd", "opsift_logaddexp")
EXPORTS = (*CALLED_BY_KERNELS, "argsort", "work")
