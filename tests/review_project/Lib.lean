import Lib.Vanishing
