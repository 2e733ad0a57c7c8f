from tools_admin.models.catalog import (
    Agent,
    AgentVersion,
    Granted,
    Tool,
    ToolVersion,
    Version,
    parse_agent,
    parse_tool,
)
from tools_admin.models.credentials import Authorization, Credential, Registration
from tools_admin.models.documents import Document, DocumentPart
from tools_admin.models.embeddings import EmbeddingModel, EmbeddingState
from tools_admin.models.encryption import cipher
from tools_admin.models.language_models import LanguageModel
from tools_admin.models.places import Place
from tools_admin.models.search_index import Block, Passage, Posting, ToolVector
from tools_admin.models.signing_keys import SigningKey
from tools_admin.models.sources import Listing, Source
from tools_admin.models.stored_files import FileKey, LooseFile, StorageMark
from tools_admin.models.users import User
from tools_admin.models.websites import Website
