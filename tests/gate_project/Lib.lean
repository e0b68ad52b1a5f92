import Lib.Facts
import Lib.Open
import Lib.Sheaf
import Lib.Modular
import Lib.Extra
import Lib.Heavy
