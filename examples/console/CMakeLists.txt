heddle_add_example(console.cpp heddle::console)
