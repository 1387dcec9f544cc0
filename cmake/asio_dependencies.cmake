# heddle::asio links nothing but Heddle. Its headers use whichever Asio the program is compiled against.
