// Draws the field: as an animation in colour on a terminal, and as one still in text anywhere else.
#pragma once

#include "model.hpp"

#include <chrono>
#include <cstdio>
#include <string>
#include <sys/ioctl.h>
#include <thread>
#include <unistd.h>

namespace wave {

class Screen {
public:
  Screen() {
    winsize window{};
    animated_ = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 && window.ws_row > 4;
    if (animated_) {
      columns_ = std::min<int>(columns_, window.ws_col);
      lines_ = std::min(lines_, window.ws_row - 4);
    }
  }

  void draw(const float* field, bool last) {
    if (!animated_ && !last)
      return;
    std::string text = drawn_ ? "\033[" + std::to_string(lines_) + "A" : "";
    for (int line = 0; line < lines_; ++line) {
      for (int x = 0; x < columns_; ++x) {
        // A character is two cells tall.
        const int upper = line * (height / 2) / lines_ * 2 * width + x, lower = upper + width;
        if (animated_)
          text += "\033[38;2;" + colour(field, upper) + "m\033[48;2;" + colour(field, lower) + "m▀";
        else
          text +=
              medium_[upper] == wall ? '|' : " .:-=+*#%@"[int(9 * std::max(0.0f, contrast(field[upper])))];
      }
      text += animated_ ? "\033[0m\n" : "\n";
    }
    std::fputs(text.c_str(), stdout);
    std::fflush(stdout);
    drawn_ = true;
    if (!last)
      std::this_thread::sleep_for(std::chrono::milliseconds(40));
  }

private:
  // From -1 to 1, with the faint waves behind the wall brought out.
  static float contrast(float value) { return std::isnan(value) ? 0 : std::tanh(6 * value); }

  // Crests are orange and troughs blue.
  std::string colour(const float* field, int cell) const {
    if (medium_[cell] == wall)
      return "220;220;220";
    const float crest = std::max(0.0f, contrast(field[cell])),
                trough = std::max(0.0f, -contrast(field[cell]));
    const auto channel = [&](int of_crest, int of_trough) {
      return std::to_string(int(10 + of_crest * crest + of_trough * trough));
    };
    return channel(245, 20) + ";" + channel(150, 120) + ";" + channel(30, 245);
  }

  Field medium_ = make_medium();
  int columns_ = width, lines_ = height / 2;
  bool animated_, drawn_ = false;
};

} // namespace wave
