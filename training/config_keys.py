from .config.keys import Key as Key
from .config.keys import all_keys as all_keys
from .config.keys import bare as bare
from .config.keys import fields_of as fields_of
