; Adds a C string to a message. ockl takes its length with the zero, and sends a null pointer as an empty string.
define internal i64 @urhip.print_string(i64 %message, ptr %text, i32 %is_last) #0 noinline {
entry:
  %is_null = icmp eq ptr %text, null
  br i1 %is_null, label %send, label %measure
measure:
  %index = phi i64 [ 0, %entry ], [ %next, %measure ]
  %address = getelementptr i8, ptr %text, i64 %index
  %letter = load i8, ptr %address
  %next = add i64 %index, 1
  %is_end = icmp eq i8 %letter, 0
  br i1 %is_end, label %send, label %measure
send:
  %length = phi i64 [ 0, %entry ], [ %next, %measure ]
  %longer = call i64 @__ockl_printf_append_string_n(i64 %message, ptr %text, i64 %length, i32 %is_last)
  ret i64 %longer
}

; Adds a number, or the string at that address.
define internal i64 @urhip.print_argument(i64 %message, i64 %bits, i1 %is_string, i32 %is_last) #0 noinline {
  br i1 %is_string, label %string, label %number
string:
  %text = inttoptr i64 %bits to ptr
  %with_string = call i64 @urhip.print_string(i64 %message, ptr %text, i32 %is_last)
  ret i64 %with_string
number:
  %with_number = call i64 @__ockl_printf_append_args(i64 %message, i32 1, i64 %bits, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i32 %is_last)
  ret i64 %with_number
}

; The letter of the conversion that takes argument %wanted, or 0 if the format has none. A `*` takes one too.
define internal i32 @urhip.conversion(ptr %format, i32 %wanted) #0 noinline {
entry:
  br label %read
read:
  %address = phi ptr [ %format, %entry ], [ %next_address, %classified ]
  %was_within = phi i1 [ false, %entry ], [ %is_within, %classified ]
  %skipped = phi i32 [ 0, %entry ], [ %next_skipped, %classified ]
  %byte = load i8, ptr %address
  %letter = zext i8 %byte to i32
  %next_address = getelementptr i8, ptr %address, i64 1
  %is_percent = icmp eq i32 %letter, 37
  %is_star = icmp eq i32 %letter, 42
  %lower = or i32 %letter, 32
  %place = sub i32 %lower, 97
  %is_letter = icmp ult i32 %place, 26
  br i1 %is_letter, label %look_up, label %looked_up
look_up:
  ; One bit for each of a, c, d, e, f, g, i, n, o, p, s, u and x.
  %bits = lshr i32 9757053, %place
  %is_listed = trunc i32 %bits to i1
  br label %looked_up
looked_up:
  %is_conversion = phi i1 [ false, %read ], [ %is_listed, %look_up ]
  %would_take = or i1 %is_conversion, %is_star
  %takes = and i1 %was_within, %would_take
  %is_its_turn = icmp eq i32 %skipped, %wanted
  %is_found = and i1 %takes, %is_its_turn
  %is_end = icmp eq i32 %letter, 0
  %stops = or i1 %is_found, %is_end
  br i1 %stops, label %done, label %classified
classified:
  %taken = zext i1 %takes to i32
  %next_skipped = add i32 %skipped, %taken
  %ends = or i1 %is_conversion, %is_percent
  %stays = xor i1 %ends, true
  %is_within = select i1 %was_within, i1 %stays, i1 %is_percent
  br label %read
done:
  ret i32 %letter
}

declare i64 @__ockl_printf_append_string_n(i64, ptr, i64, i32)

declare i64 @__ockl_printf_append_args(i64, i32, i64, i64, i64, i64, i64, i64, i64, i32)
