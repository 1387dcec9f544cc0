#pragma once

#include <span>
#include <string>

#include "patterns/trial.hpp"

namespace bench::patterns {

/// The table is Markdown, as the manual shows it.
void print_heading();
void print_line(const figures& trial);

/// Has gnuplot write an SVG file, with a panel for each load. `trials` holds every arrangement under each load in turn.
void write_plot(const std::string& path, std::span<const figures> trials);

}  // namespace bench::patterns
