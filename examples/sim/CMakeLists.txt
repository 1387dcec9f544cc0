heddle_add_example(stale_cache.cpp heddle::sim)
