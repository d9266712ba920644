# The page's script is built into the program.
$(BUILD)/obj/user/report/html/flame_section.o: user/report/html/flame.js
